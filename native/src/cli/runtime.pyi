from _lakeloom.notebook.showing import display, displayHTML
from _lakeloom.notebook.utilities import DBUtils, NotebookUtils
from pyspark import SparkContext
from pyspark.sql import SparkSession, SQLContext

__all__ = ["dbutils", "display", "displayHTML", "mssparkutils", "notebookutils", "sc", "spark", "sqlContext"]

dbutils: DBUtils
mssparkutils: NotebookUtils
notebookutils: NotebookUtils
sc: SparkContext
spark: SparkSession
sqlContext: SQLContext
