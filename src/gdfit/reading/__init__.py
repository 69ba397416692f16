"""Files and frames in, checked blocks of named columns out."""
