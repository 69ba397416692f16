"""What every stage needs: params, errors, rows, names, threads and safe writing."""
