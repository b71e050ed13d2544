"""A data frame, written as each kind of file."""

import gzip
import zipfile

import pyarrow as pa

SUFFIXES = ["csv", "tsv", "csv.gz", "csv.zst", "csv.zip", "parquet", "feather", "jsonl", "xlsx"]


def write(frame, path, **options):
    suffix = path.name.split(".", 1)[1]
    if suffix in ("parquet", "feather"):
        getattr(frame, f"to_{suffix}")(path)
    elif suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True, date_format="iso", double_precision=15)
    elif suffix == "xlsx":
        frame.to_excel(path, index=False)
    else:
        content = frame.to_csv(**{"index": False, "sep": "\t" if suffix == "tsv" else ","} | options).encode()
        if suffix == "csv.zip":
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr("inner.csv", content)
        else:
            compress = {"csv.gz": gzip.compress, "csv.zst": lambda data: pa.compress(data, "zstd", asbytes=True)}
            path.write_bytes(compress.get(suffix, bytes)(content))
    return path
