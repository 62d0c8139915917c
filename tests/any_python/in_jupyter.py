"""Runs cells under a real Jupyter kernel, in the current folder, and checks what they show."""

import threading

import nbformat
from nbclient import NotebookClient

ENDLESS = "spark.sql('SELECT sum(a.id * b.id % 7) FROM range(1000000) a, range(1000000) b').collect()"
#: Each cell, with a text that its output has.
CELLS = [
    ("%load_ext lakeloom", ""),
    ("limit = 3\nspark.range(limit).write.saveAsTable('numbers')", ""),
    ("spark.sql(\"SELECT '<b>' AS tag, NULL AS nothing\")", "<td>&lt;b&gt;</td><td><em>NULL</em></td>"),
    ("%sql\nINSERT INTO numbers VALUES (7);\nSELECT max(id) AS most FROM numbers", "Inserted 1 row"),
    ("print(_sqldf.first().most)", "7"),
    ("%%sql\nSELECT idd FROM numbers", "did you mean `id`?"),
    ("%sql SELECT count(*) FROM numbers", "<td>4</td>"),
    ("dbutils.fs.put('/Volumes/a/b/c/note.txt', 'hello')\nopen('/Volumes/a/b/c/note.txt').read()", "hello"),
    ("%fs ls /Volumes/a/b/c", "<td>note.txt</td>"),
    ("display(spark.range(2).select(udf(lambda n: n + limit, 'long')('id')))", "<td>4</td>"),
    ("displayHTML('<i>slanted</i>')", "<i>slanted</i>"),
    ("%run ./greeting $name=Ada", "Hello, Ada"),
    (ENDLESS, "KeyboardInterrupt"),
    ("import dlt, shop\nprint(greeting, spark.table('numbers').count())", "Hello, Ada 4"),
]


def main():
    with open("greeting.py", "w") as file:
        file.write("greeting = 'Hello, ' + dbutils.widgets.get('name')\nprint(greeting)\n")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code, _ in CELLS])

    def interrupt_if_endless(cell, cell_index):
        if cell.source == ENDLESS:
            threading.Timer(1, client.km.provisioner.process.send_signal, [2]).start()

    client = NotebookClient(notebook, timeout=120, allow_errors=True, on_cell_start=interrupt_if_endless)
    client.execute()
    for cell, (code, wanted) in zip(notebook.cells, CELLS):
        shown = "\n".join(str(output) for output in cell.outputs)
        has_failed = any(output.output_type == "error" for output in cell.outputs)
        assert wanted in shown and has_failed == (code == ENDLESS or "idd" in code), f"{code}\n{shown}"
    print(f"{len(CELLS)} cells")


main()
