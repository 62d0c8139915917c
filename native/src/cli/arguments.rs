//! The command line's grammar.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;
use croner::Cron;
use croner::parser::CronParser;
use lakeloom_sql::kernels::calendar;

/// Runs Databricks pipelines and Fabric materialized lake views on your own machine.
#[derive(Parser)]
#[command(name = "lakeloom", version)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// The project's folder
    #[arg(
        short = 'C',
        global = true,
        default_value = ".",
        value_name = "DIR",
        help_heading = "Global options"
    )]
    pub folder: PathBuf,
    /// Sets a configuration value, which also fills ${KEY}
    #[arg(long, global = true, value_name = "KEY=VALUE", value_parser = pair, help_heading = "Global options")]
    pub conf: Vec<(String, String)>,
    /// Fixes the clock, as in "2025-01-31 09:00:00"
    #[arg(long, global = true, value_name = "TIMESTAMP", value_parser = time, help_heading = "Global options")]
    pub now: Option<String>,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Makes a project that runs as it is
    Init {
        #[arg(default_value = ".")]
        dir: PathBuf,
        #[arg(long, default_value = "medallion", value_name = "NAME", value_parser = super::init::examples())]
        example: String,
        /// Writes the pipeline in Python instead of SQL
        #[arg(long)]
        python: bool,
    },
    /// Resolves the graph, reports every error, and writes nothing
    Validate {
        /// Also lists what this platform would refuse or treat differently
        #[arg(long)]
        target: Option<Target>,
    },
    /// Writes the pipeline as a project for another engine
    Export {
        #[arg(long)]
        to: EngineChoice,
        dir: PathBuf,
    },
    /// Updates the project's datasets and the catalog's lake views
    Run(Run),
    /// Runs SQL statements, or opens a prompt
    Sql {
        #[arg(allow_hyphen_values = true, value_parser = statements)]
        statements: Option<String>,
        #[arg(long, default_value = "table")]
        format: RowFormat,
    },
    /// Runs a script or notebook from top to bottom
    Exec {
        file: String,
        /// Runs only these cells, as in 1-3,5
        #[arg(long, value_delimiter = ',', value_parser = cells)]
        cells: Option<Vec<RangeInclusive<usize>>>,
        /// Replaces the value that the notebook gives a Python variable or a widget, as a string
        #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
        set: Vec<(String, String)>,
        #[arg(long, default_value = "table")]
        format: RowFormat,
    },
    /// Runs the project's own tests, in memory
    Test {
        /// Test files. Without any, those under tests/
        files: Vec<String>,
    },
    /// Serves the playground's page over this project, on this machine only
    Ui {
        /// Without it, a free one
        #[arg(long, default_value_t = 0, hide_default_value = true)]
        port: u16,
    },
    /// Prints a script that completes commands in a shell
    Completions { shell: Shell },
    /// Drops the datasets that this pipeline owns
    Destroy {
        /// Does not ask first
        #[arg(long)]
        yes: bool,
    },
    /// Prints the lineage
    Graph {
        #[arg(long, default_value = "mermaid")]
        format: GraphFormat,
    },
}

#[derive(Args)]
pub(super) struct Run {
    /// Refreshes only these datasets
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    pub refresh: Vec<String>,
    /// Builds these datasets anew from their sources
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    pub full_refresh: Vec<String>,
    /// Builds every dataset anew
    #[arg(long, conflicts_with_all = ["refresh", "full_refresh"])]
    pub full_refresh_all: bool,
    /// Prints the report as JSON
    #[arg(long)]
    pub json: bool,
    /// Keeps updating as files and commits arrive, until Ctrl-C
    #[arg(long, group = "repeat")]
    pub continuous: bool,
    /// Updates now and then at this interval, as in 15m
    #[arg(long, group = "repeat", value_name = "TIME", value_parser = interval)]
    pub every: Option<Duration>,
    /// Updates at these times of this machine's clock, as in "0 6 * * MON-FRI"
    #[arg(long, group = "repeat", value_name = "EXPR", value_parser = cron)]
    pub cron: Option<Box<Cron>>,
    /// Updates now and whenever a file of the project is saved
    #[arg(long, group = "repeat")]
    pub watch: bool,
    /// Also computes each view anew, and fails if its stored rows differ
    #[arg(long)]
    pub verify: bool,
    /// Runs the update on a Spark cluster, through Spark Connect
    #[arg(long, value_name = "sc://HOST:PORT", value_parser = address, conflicts_with_all = ["verify", "continuous"])]
    pub remote: Option<String>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(super) enum Target {
    Databricks,
    Fabric,
    /// By way of `export`
    Spark,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum EngineChoice {
    /// Apache Spark's Declarative Pipelines, with Delta Lake
    Spark,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum RowFormat {
    Table,
    Csv,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum GraphFormat {
    Mermaid,
    Dot,
    Json,
}

/// SQL may start with a comment, but a misspelt flag must not pass for one.
fn statements(text: &str) -> Result<String, &'static str> {
    if text.starts_with('-') && !text.contains('\n') {
        Err("there is no such option")
    } else {
        Ok(text.to_owned())
    }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (key.trim().to_owned(), value.to_owned()))
        .ok_or("write it as key=value")
}

fn address(text: &str) -> Result<String, &'static str> {
    if text.starts_with("sc://") {
        Ok(text.to_owned())
    } else {
        Err("write it as sc://HOST:PORT")
    }
}

fn time(text: &str) -> Result<String, String> {
    calendar::instant(text, calendar::Zone::UTC)
        .map(|_| text.to_owned())
        .map_err(|error| error.message)
}

fn interval(text: &str) -> Result<Duration, String> {
    let interval = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    let is_sensible =
        (Duration::from_secs(1)..Duration::from_secs(366 * 24 * 3600)).contains(&interval);
    if is_sensible {
        Ok(interval)
    } else {
        Err("an interval lies between a second and a year".into())
    }
}

fn cron(text: &str) -> Result<Box<Cron>, String> {
    // Databricks takes Quartz expressions, which start with seconds and count the days of the week from another one.
    let is_quartz = text.split_whitespace().count() > 5;
    let parser = CronParser::builder()
        .alternative_weekdays(is_quartz)
        .build();
    let cron = parser.parse(text).map_err(|error| error.to_string())?;
    cron.find_next_occurrence(&chrono::Local::now(), false)
        .map_err(|_| "that time never comes")?;
    Ok(Box::new(cron))
}

fn cells(text: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first @ 1..), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("cells count from 1, as in 2 or 1-3"),
    }
}
