"""Records PySpark's signatures, and its answer to each snippet of the files given, or of every file in recorded/.

Needs `pip install pyspark pandas pyarrow` and Java.
"""

import logging
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import signatures
from snippets import Runner

from pyspark.sql import SparkSession

HERE = Path(__file__).resolve().parent
SETTINGS = {
    "spark.sql.ansi.enabled": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.codegen.wholeStage": "false",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
}


def main() -> None:
    paths = [Path(it).resolve() for it in sys.argv[1:]] or sorted(HERE.glob("recorded/*.txt"))
    signatures.record()
    # PySpark gives timestamps in the zone of the process.
    os.environ.update(TZ="UTC", PYSPARK_PYTHON=sys.executable)
    time.tzset()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(shutil.copytree(HERE, scratch, dirs_exist_ok=True))
        spark = SparkSession.builder.master("local[1]").config(map=dict(SETTINGS)).getOrCreate()
        spark.sparkContext.setLogLevel("OFF")
        logging.disable()
        runner = Runner(spark)
        for path in paths:
            runner.rewrite(path)


if __name__ == "__main__":
    main()
