# Every key is explained in docs/params.md.
alpha: 0.02              # learning rate, or auto
maxloop: 1500            # most updates of theta
epsilon: 0.01            # target cost
method: batch            # batch | momentum | auto
scale: false             # descend on standardised columns
ridge: 0                 # penalty on the standardised coefficients
data:
  path: data/cities.txt  # a file, or a folder of shards
  target: null           # name or 1-based position; null is the last column
  features: null         # list; null is every other usable column
  ignore: null           # list of columns to leave out
  weight: null           # column of row weights
  missing: error         # error | drop
  degree: 1              # highest power of each number column
  intercept: true
  case: null             # keep | merge, for levels that differ only in letter case
  separator: null        # from here on, null means that the file shows it
  decimal: null
  header: null
  encoding: null
  sheet: null
split: {folds: 5, holdout: 0, seed: 0}
predict:
  at: {population: [3.5, 7, 500]}
  files: {}              # name: path, one stage each
sweep: {alpha: [0.001, 0.003, 0.01, 0.02, 0.03]}
plot:
  labels: {population: "Population 城市人口(万)", profit: "Profit 利润(万元)"}
