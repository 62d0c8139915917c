"""A plain script, beside a stand-in for a real PySpark."""

import os
import subprocess
import sys

import lakeloom

spark = lakeloom.session(".", conf={"least": 4})

import dlt  # noqa: E402
from pyspark.sql import functions as F  # noqa: E402

assert callable(dlt.table)
assert spark.range(9).where(F.col("id") >= int(spark.conf.get("least"))).count() == 5
assert lakeloom.session(".", conf={"least": 4}) is spark

other = subprocess.run([sys.executable, "-c", "import pyspark; print(pyspark.REAL)"], capture_output=True, text=True)
assert other.stdout == "True\n", other.stderr

os.mkdir("broken")
with open("broken/pipeline.yml", "w") as settings:
    settings.write("catalogue: x\n")
try:
    lakeloom.session("broken")
except lakeloom.LakeloomError as error:
    print(error)
