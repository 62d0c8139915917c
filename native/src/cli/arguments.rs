//! The command line's grammar.
//!
//! The doc comments of commands, arguments and their values are the text of `--help`.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;
use croner::Cron;
use croner::parser::CronParser;
use lakeloom_sql::kernels::calendar;

use super::schedule::next_occurrence;

const GLOBAL: &str = "Global options";
const SECOND: Duration = Duration::from_secs(1);
const YEAR: Duration = Duration::from_secs(366 * 24 * 3600);

/// Runs Databricks pipelines and Fabric materialized lake views on your own machine.
#[derive(Parser)]
#[command(name = "lakeloom", version)]
pub(super) struct CommandLine {
    #[command(subcommand)]
    pub command: CliCommand,
    /// The project's folder
    #[arg(short = 'C', default_value = ".", value_name = "DIR")]
    #[arg(global = true, help_heading = GLOBAL)]
    pub folder: PathBuf,
    /// Sets a configuration value, which also fills ${KEY}
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    #[arg(global = true, help_heading = GLOBAL)]
    pub conf: Vec<(String, String)>,
    /// Fixes the clock, as in "2025-01-31 09:00:00"
    #[arg(long, value_name = "TIMESTAMP", value_parser = time)]
    #[arg(global = true, help_heading = GLOBAL)]
    pub now: Option<String>,
}

/// A command, with its own arguments.
#[derive(Subcommand)]
pub(super) enum CliCommand {
    /// Makes a project that runs as it is
    Init {
        #[arg(default_value = ".")]
        dir: PathBuf,
        #[arg(long, default_value = "medallion", value_name = "NAME")]
        #[arg(value_parser = super::init::examples())]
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
        /// Prints the datasets and the diagnostics as JSON
        #[arg(long)]
        json: bool,
        /// Prints the SQL that a dataset in Python has become
        #[arg(long, value_name = "NAME", conflicts_with = "json")]
        sql: Option<String>,
    },
    /// Writes the pipeline as a project for another engine
    Export {
        #[arg(long)]
        to: EngineChoice,
        dir: PathBuf,
    },
    /// Updates the project's datasets and the catalog's lake views
    Run(RunArguments),
    /// Runs SQL statements, or opens a prompt
    Sql {
        #[arg(allow_hyphen_values = true, value_parser = statements)]
        statements: Option<String>,
        #[arg(long, default_value = "table")]
        format: RowFormat,
    },
    /// Runs a script or notebook from top to bottom
    Exec(ExecArguments),
    /// Runs the project's own tests, in memory
    Test {
        /// Test files. Without any, those under tests/
        files: Vec<String>,
        /// Replays the project's own input in other orders and batches instead
        #[arg(long, conflicts_with = "files")]
        shake: bool,
        /// Repeats the orders of an earlier --shake
        #[arg(long, requires = "shake")]
        seed: Option<u64>,
    },
    /// Shows the rows that have made some rows of a dataset, down to the lines of files
    Why(QuestionArguments),
    /// Follows rows of a source to a dataset, and names the step that has lost them
    WhyNot {
        #[command(flatten)]
        question: QuestionArguments,
        /// The dataset, table or folder whose rows the condition chooses
        #[arg(long, value_name = "SOURCE")]
        from: String,
    },
    /// Serves the playground's page over this project, on this machine only
    Ui {
        /// Without it, a free one
        #[arg(long, default_value_t = 0, hide_default_value = true)]
        port: u16,
    },
    /// Writes the types of Lakeloom's Python modules, for editors and mypy
    Types,
    /// Answers the Python program that has started it
    #[command(hide = true)]
    Attend {
        /// Keeps the tables in this folder, and not in the project's lakehouse
        #[arg(long, value_name = "DIR")]
        scratch: Option<String>,
    },
    /// Prints the folder of Lakeloom's Python modules
    #[command(hide = true)]
    Modules,
    /// Works out what a project from Databricks or Fabric needs to run here, and offers to do it
    Setup {
        /// Agrees to the plan
        #[arg(long)]
        yes: bool,
    },
    /// Lets the next wave of the project's data files arrive
    Land,
    /// Writes the playground, with this project's lessons and data, as a static site
    Publish { dir: PathBuf },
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

/// The arguments of `why` and `why-not`.
#[derive(Args)]
pub(super) struct QuestionArguments {
    pub dataset: String,
    /// Chooses the rows, as in "city = 'Oslo'"
    #[arg(long = "where", value_name = "CONDITION")]
    pub condition: String,
    /// Prints all rows, as JSON
    #[arg(long)]
    pub json: bool,
}

/// The arguments of `exec`.
#[derive(Args)]
pub(super) struct ExecArguments {
    pub file: String,
    /// Runs only these cells, as in 1-3,5
    #[arg(long, value_delimiter = ',', value_parser = cells)]
    pub cells: Option<Vec<RangeInclusive<usize>>>,
    /// Replaces the value that the notebook gives a Python variable or a widget, as a string
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    pub set: Vec<(String, String)>,
    /// Goes on after a cell that fails
    #[arg(long)]
    pub keep_going: bool,
    /// Prints a report of each cell as JSON
    #[arg(long, conflicts_with = "format")]
    pub json: bool,
    /// Saves the notebook with its outputs
    #[arg(short, long, value_name = "OUT.ipynb", conflicts_with = "format")]
    pub output: Option<PathBuf>,
    #[arg(long, default_value = "table")]
    pub format: RowFormat,
}

/// The arguments of `run`.
#[derive(Args)]
pub(super) struct RunArguments {
    /// Refreshes only these datasets: a name, a pattern with *, +name with its inputs, or name+ with
    /// its readers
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
    #[arg(long, value_name = "sc://HOST:PORT", value_parser = address)]
    #[arg(conflicts_with_all = ["verify", "continuous"])]
    pub remote: Option<String>,
}

impl RunArguments {
    /// Whether updates follow each other until Ctrl-C.
    pub(super) fn repeats(&self) -> bool {
        self.continuous || self.watch || self.every.is_some() || self.cron.is_some()
    }
}

/// A platform that `validate` can judge a pipeline for. Messages show the variant's name.
#[derive(Clone, Copy, Debug, ValueEnum)]
pub(super) enum Target {
    Databricks,
    Fabric,
    /// By way of `export`
    Spark,
}

/// An engine that `export` can write a project for.
#[derive(Clone, Copy, ValueEnum)]
pub(super) enum EngineChoice {
    /// Apache Spark's Declarative Pipelines, with Delta Lake
    Spark,
}

/// A way to print a query's rows.
#[derive(Clone, Copy, ValueEnum)]
pub(super) enum RowFormat {
    Table,
    Csv,
    Json,
}

/// A way to print the lineage.
#[derive(Clone, Copy, ValueEnum)]
pub(super) enum GraphFormat {
    Mermaid,
    Dot,
    Json,
}

/// Reads SQL. It may start with a comment, but a misspelt flag must not pass for one.
fn statements(text: &str) -> Result<String, &'static str> {
    if text.starts_with('-') && !text.contains('\n') {
        Err("there is no such option")
    } else {
        Ok(text.to_owned())
    }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as key=value")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

fn address(text: &str) -> Result<String, &'static str> {
    if text.starts_with("sc://") {
        Ok(text.to_owned())
    } else {
        Err("write it as sc://HOST:PORT")
    }
}

fn time(text: &str) -> Result<String, String> {
    calendar::instant(text, calendar::Zone::UTC).map_err(|error| error.message)?;
    Ok(text.to_owned())
}

fn interval(text: &str) -> Result<Duration, String> {
    let interval = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if (SECOND..YEAR).contains(&interval) {
        Ok(interval)
    } else {
        Err("an interval lies between a second and a year".into())
    }
}

fn cron(text: &str) -> Result<Box<Cron>, String> {
    // Databricks takes Quartz expressions, which start with seconds and count the days of the week
    // from another one.
    let is_quartz = text.split_whitespace().count() > 5;
    let parser = CronParser::builder()
        .alternative_weekdays(is_quartz)
        .build();
    let cron = parser.parse(text).map_err(|error| error.to_string())?;
    if next_occurrence(&cron).is_none() {
        return Err("that time never comes".into());
    }
    Ok(Box::new(cron))
}

/// Reads the number of a notebook's cell, or a range of them.
fn cells(text: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first @ 1..), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("cells count from 1, as in 2 or 1-3"),
    }
}
