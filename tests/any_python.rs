//! `import lakeloom` in a script, in pytest and in Jupyter. `make test-wheel` runs the same files
//! with the installed wheel.

use crate::support::assert_contains;
use crate::support::binary::Shell;

/// The project of any_python/, with only the package `lakeloom` on Python's path, as pip leaves it.
fn project() -> Shell {
    let mut shell = Shell::new();
    shell.copy("tests/any_python/project", ".");
    shell.copy("tests/any_python", ".checks");
    shell.copy("python/lakeloom", ".site/lakeloom");
    shell.set_variable("PYTHONPATH", shell.path(".site").display());
    shell
}

/// What the tests' Python prints for these arguments, which must succeed.
fn python(shell: &Shell, arguments: &str) -> String {
    let output = shell.sh(&format!("\"${{PYSPARK_PYTHON:-python3}}\" {arguments}"));
    output.assert_status(0);
    output.both_streams()
}

fn install_another_pyspark(shell: &Shell) {
    shell.write(".site/pyspark/__init__.py", "REAL = True\n");
}

#[test]
fn a_script_gets_our_pyspark_and_no_other_process_does() {
    let shell = project();
    install_another_pyspark(&shell);
    let printed = python(&shell, ".checks/in_script.py");
    assert_contains(&printed, &["there is no setting `catalogue`"]);
}

#[test]
fn a_suite_runs_in_pytest() {
    let printed = python(&project(), "-m pytest -p lakeloom.pytest_plugin tests");
    assert_contains(&printed, &["10 passed"]);
}

#[test]
fn pytest_keeps_another_pyspark_unless_it_is_asked() {
    let shell = project();
    install_another_pyspark(&shell);
    shell.write(
        "test_real.py",
        "import pyspark\ndef test_real(): assert pyspark.REAL\n",
    );
    shell.write(
        "test_ours.py",
        "import pyspark\ndef test_ours(spark): assert spark.range(1).count()\n",
    );
    python(&shell, "-m pytest -p lakeloom.pytest_plugin test_real.py");
    python(
        &shell,
        "-m pytest -p lakeloom.pytest_plugin --lakeloom test_ours.py",
    );
}

#[test]
fn a_notebook_runs_under_a_jupyter_kernel() {
    assert_contains(&python(&project(), ".checks/in_jupyter.py"), &["14 cells"]);
}

#[test]
fn mypy_knows_the_types_after_one_command() {
    let shell = Shell::new();
    let code = "from databricks.sdk.runtime import spark\nfrom pyspark import pipelines as dp\n\
                rows: str = spark.range(1).count()\ndp.expect('has_id', 'id > 0')\n";
    shell.write("check.py", code);
    shell.ok(&["types"]);
    shell.ok(&["types"]);
    let printed = python(&shell, "-m mypy check.py || true");
    assert_contains(
        &printed,
        &["check.py:3: error: Incompatible types", "Found 1 error"],
    );

    shell.write("typings/.gitignore", "mine");
    assert_contains(&shell.fails(&["types"]), &["a folder typings of its own"]);
}
