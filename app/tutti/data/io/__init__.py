"""Reading files as people save them into named columns, and writing frames back to files.

`detect.read_raw` is the entry point: it picks the reader of the file's format. Readers find the
table and enforce the size limits. They leave the meaning of the cells to `tutti.data.infer` for an
upload, or to the model's stored rules for a request.
"""
