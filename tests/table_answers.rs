//! Lessons on tables give the answers that table_answers/record.py took from Spark with Delta Lake.

use crate::support::binary::Shell;

macro_rules! lessons {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            play(stringify!($name));
        }
    )*};
}

lessons!(
    altering, formats, functions, history, names, python, streams
);

fn play(lesson: &str) {
    let shell = Shell::new();
    shell.copy("tests/table_answers", ".");
    shell.rename(&format!("{lesson}.txt"), "lesson.txt");
    let differences = shell.ok(&["exec", "check.py"]);
    assert!(differences.is_empty(), "{differences}");
}
