# Prints cv.glmnet's least cross-validated MSE: Rscript lasso.R FILE
suppressMessages({library(data.table); library(glmnet)})
setDTthreads(0)
table <- fread(commandArgs(TRUE)[1])
cat(min(cv.glmnet(as.matrix(table[, !"y"]), table$y, nfolds = 5)$cvm))
