//! Takes secrets out of an exported project, which is a folder that people share.

use std::collections::{BTreeMap, BTreeSet};

use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::secrets::Secrets;

use super::text::string;
use crate::digest::digest;

/// The files with a parameter in place of each secret in their SQL. Such a project stops on Spark
/// unless it is given the secrets that its queries use.
pub(crate) fn without_secrets(
    mut files: BTreeMap<String, String>,
    secrets: &Secrets,
) -> Result<BTreeMap<String, String>> {
    let mut checks = BTreeSet::new();
    for (path, text) in &mut files {
        if !path.ends_with(".sql") {
            check_has_no_secret(path, text, secrets)?;
            continue;
        }
        let hidden = secrets.replace_in_sql(text, |key| format!("${{{}}}", setting_for(key)));
        for key in secrets.keys_in(text) {
            let setting = setting_for(key);
            if hidden.contains(&setting) {
                let arguments = format!("{}, {}", string(key), string(&setting));
                checks.insert(format!("require_secret(spark, {arguments})\n"));
            }
        }
        *text = hidden;
    }
    if !checks.is_empty()
        && let Some(tables) = files.get_mut("tables.py")
    {
        *tables = tables.replace("empty, register\n", "empty, register, require_secret\n");
        tables.push('\n');
        tables.extend(checks);
    }
    Ok(files)
}

/// Fails for a secret in a file in which Spark fills in no parameters.
fn check_has_no_secret(path: &str, text: &str, secrets: &Secrets) -> Result<()> {
    let is_same_in_every_export = path.starts_with("support/") || path.ends_with(".md");
    if !is_same_in_every_export && let Some(key) = secrets.keys_in(text).next() {
        bail!(
            Unsupported,
            "an export cannot leave out `{key}`, \
             which is part of a path, an option or a table's clauses"
        );
    }
    Ok(())
}

/// The setting from which Spark fills a secret in.
/// It would fill in `(redacted)` from one with a telling name.
fn setting_for(secret: &str) -> String {
    format!("lakeloom.hidden.{:.8}", digest([secret]))
}
