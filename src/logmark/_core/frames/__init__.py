"""The one place that asks pandas, Polars, Arrow and NumPy about dtypes, times and category spellings."""
