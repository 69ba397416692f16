# The keys that people vary. gdfit's docs/params.md explains these and the others.
alpha: 0.02              # learning rate, or auto
maxloop: 1500            # most updates of theta
epsilon: 0.01            # target cost
method: batch            # batch | momentum | minibatch | auto
batch_size: 32           # for minibatch; 1 is stochastic descent
scale: false             # descend on standardised columns
ridge: 0                 # penalty on the standardised coefficients, or auto
lasso: 0                 # the same, but it sets some to 0
data:
  path: data/cities.txt  # a file, or a folder of shards
  target:                # name or position from 1; empty is the last column
  features:              # list; empty is every other usable column
  ignore:                # list of columns to leave out
  formula:               # such as log(price) ~ area + C(rooms) * city
  categories:            # list of number columns that are codes
  weight:                # column of row weights
  missing: error         # error | drop | fill
  missing_values:        # list of further values that mean missing
  degree: 1              # highest power of each number column
  intercept: true
  errors: classical      # classical | robust
  cluster:               # column by which to cluster the errors
  case:                  # keep | merge, for levels that differ in letter case
  separator:             # from here on, empty means that the file shows it
  decimal:
  header:
  encoding:
  sheet:
  dates:                 # dmy | mdy | ymd
split:
  folds: 5
  holdout: 0             # share of the rows kept out of the fit
  seed: 0
  group:                 # column whose values never span two folds
  time:                  # column; each span is predicted from the earlier ones
predict:
  at: {population: [3.5, 7, 500]}
  files: {}              # name: path, one stage each
sweep: {alpha: [0.001, 0.003, 0.01, 0.02, 0.03], method: null}
plot:
  labels:
    population: Population 城市人口(万)
    profit: Profit 利润(万元)
