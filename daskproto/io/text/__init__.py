"""CSV and TSV files, parsed once into a scratch folder, in memory that does not grow with them."""
