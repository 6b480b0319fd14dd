"""Splitting text files into fields, and finding the type of text from any source.

A CSV or TSV file is read once, in memory that does not grow with it:

- `unpacking`, `sniffing`, `splitting` and `blocks` turn its bytes into batches of fields;
- `parse` writes those to a scratch folder, and `spool` makes a table of that folder.

A column of text gets its type in three steps, which `column_types` puts together:

1. `evidence` gathers `clues` from each batch, by the patterns of `spelling`, `numbers` and `times`.
   `plain` is its short cut for what Arrow can cast. Where values are `repeats`, each is looked at once.
2. `decision` weighs the clues of the whole column, with `date_orders`. It may refuse, by `parse_errors`.
3. The result is one of the `readings`, which converts any batch of the column.
"""
