"""Write batches to a table or a derived dataset."""
