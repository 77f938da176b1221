"""Tables of data: read from files, typed or generated, and narrowed to a model's dataset."""
