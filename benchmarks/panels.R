# Prints fixest's slopes and their errors: Rscript panels.R FILE FORMULA ERRORS
# ERRORS is "robust", or the column of clusters.
suppressMessages({
  library(data.table)
  library(fixest)
})
given <- commandArgs(trailingOnly = TRUE)
cores <- parallel::detectCores()
setDTthreads(cores)
setFixest_nthreads(cores)
errors <- if (given[3] == "robust") "hetero" else as.formula(paste("~", given[3]))
fit <- feols(as.formula(given[2]), fread(given[1]), vcov = errors, fixef.rm = "none")
numbers <- paste0("c", 0:9)
cat("[", paste(sprintf("%.12g", c(coef(fit)[numbers], se(fit)[numbers])), collapse = ","), "]")
