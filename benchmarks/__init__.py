"""Each `measure_NAME` generator in a `*_rows` module yields the rows of the benchmark NAME."""
