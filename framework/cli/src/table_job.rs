//! The whole command for an algorithm whose input is a table.

use crate::batch::{self, Cells, Fed, Files, Headers, Item, Record, Resuming, Search, fingerprint};
use crate::figure::{INK, Panel};
use crate::{Command, CommonFlags, Failure, Outcome, Session, rounded};
use kuva::prelude::{LinePlot, Plot};
use scicube_core::{Algorithm, DeviceSelector, Error, Solver, Watch, Workers};
use scicube_formats::Table;
use serde_json::{Value, json};

const MOST_PRINTED_ROWS: usize = 25;
const MOST_PLOTTED: usize = 8;

/// An algorithm that takes a table and gives one. [`Program::with_table_job`](crate::Program::with_table_job)
/// makes its command: a flag for each parameter, any number of files in any format, `--out`,
/// `--plot`, progress, `--resume` and `--shard`.
pub trait TableJob:
    Algorithm<Params: clap::Args + Clone + Send, Setup = (), Input: Sync, Output: Send>
{
    /// The names of the result's columns.
    const COLUMNS: &'static [&'static str];

    /// The input in one file's table.
    fn read(table: &Table) -> Outcome<Self::Input>;

    /// The numbers in each of the [`COLUMNS`](Self::COLUMNS).
    fn columns(params: &Self::Params, output: &Self::Output) -> Vec<Vec<f64>>;

    /// One file's part of `--plot`; by default, the last column against the first.
    fn plot(columns: &[Vec<f64>]) -> Panel {
        let last = Self::COLUMNS.len() - 1;
        let points = columns[0]
            .iter()
            .copied()
            .zip(columns[last].iter().copied());
        let line = LinePlot::new().with_data(points).with_color(INK);
        Panel::new(
            vec![Plot::Line(line)],
            [Self::COLUMNS[0], Self::COLUMNS[last]],
        )
    }
}

#[derive(clap::Args)]
#[command(about = A::SUMMARY, long_about = None)]
pub(crate) struct TableCommand<A: TableJob> {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    params: A::Params,
    #[command(flatten)]
    resuming: Resuming,
}

struct Read<A: TableJob> {
    id: String,
    input: Outcome<A::Input>,
    devices: usize,
}

impl<A: TableJob> Item for Read<A> {
    fn id(&self) -> &str {
        &self.id
    }

    /// An input's size is not known, so a batch has one for each device.
    fn rows(&self) -> usize {
        batch::MOST_ROWS.div_ceil(self.devices)
    }

    fn fingerprint(&self) -> u32 {
        fingerprint(&(&self.id, self.input.as_ref().ok()))
    }
}

struct Run<A: TableJob> {
    params: A::Params,
    solvers: Workers<Solver<A>>,
    /// `None` without `--plot`.
    panels: Option<Vec<Panel>>,
}

impl<A: TableJob> Run<A> {
    fn record(&mut self, id: String, columns: Vec<Vec<f64>>, session: &Session) -> Record<()> {
        let mut object = json!({ "id": id, "status": "ok" });
        for (name, column) in A::COLUMNS.iter().zip(&columns) {
            object[name] = json!(column);
        }
        let rows = columns.first().map_or(0, Vec::len);
        let line = |row: usize| {
            let cells = columns.iter().map(|column| match column[row] {
                whole if whole.fract() == 0.0 && whole.abs() < 1e15 => whole.to_string(),
                number => rounded(number, 6),
            });
            [id.clone()].into_iter().chain(cells).collect()
        };
        let mut lines = Vec::from_iter((0..rows.min(MOST_PRINTED_ROWS)).map(line));
        if rows > MOST_PRINTED_ROWS {
            lines.push(vec![format!("({} more rows)", rows - MOST_PRINTED_ROWS)]);
        }
        if self.is_drawing() {
            let panel = A::plot(&columns).with_title(&id);
            self.panels.get_or_insert_default().push(panel);
        }
        let table = columns.into_iter().map(Cells::Numbers);
        Record {
            json: object.to_string(),
            lines,
            table: table.filter(|_| session.wants_table()).collect(),
            id,
            ..Record::default()
        }
    }
}

impl<A: TableJob> Search for Run<A> {
    type Item = Read<A>;
    type Summary = ();

    fn headers(&self) -> Headers {
        let names = [&["id"], A::COLUMNS].concat();
        Headers {
            printed: names.clone(),
            table: names,
            drops_lone_id: true,
            ..Headers::default()
        }
    }

    fn search(
        &mut self,
        files: Vec<Read<A>>,
        session: &mut Session,
        watch: &Watch,
    ) -> Outcome<Vec<Record<()>>> {
        let inputs = Vec::from_iter(files.iter().filter_map(|file| file.input.as_ref().ok()));
        // One file's refusal is its own status, and ends no other's run.
        let solve = |solver: &mut Solver<A>, place: usize, watch: &Watch| match solver
            .run(inputs[place], watch)
        {
            Err(error @ (Error::Device(_) | Error::Cancelled)) => Err(error),
            output => Ok(output),
        };
        let outputs = session.timed(|_| {
            self.solvers
                .share(inputs.len(), watch, |solver, part, watch| {
                    part.map(|place| solve(solver, place, watch)).collect()
                })
        })?;
        let (mut outputs, mut records) = (outputs.into_iter(), Vec::new());
        for Read { id, input, .. } in files {
            let output = input.and_then(|_| {
                let output = outputs.next().expect("an output for each input");
                output.map_err(|error| Failure::from(error).about(&id))
            });
            records.push(match output {
                Ok(output) => self.record(id, A::columns(&self.params, &output), session),
                Err(failure) if failure.is_bad_input() => Record {
                    json: json!({ "id": id, "status": failure.to_string() }).to_string(),
                    failure: Some(failure.to_string()),
                    id,
                    ..Record::default()
                },
                Err(failure) => return Err(failure),
            });
        }
        Ok(records)
    }

    fn is_drawing(&self) -> bool {
        (self.panels.as_ref()).is_some_and(|panels| panels.len() < MOST_PLOTTED)
    }

    fn conclude(self, summaries: &[()], session: &mut Session) -> Outcome<Value> {
        if let Some(panels) = self.panels {
            if summaries.len() > MOST_PLOTTED {
                session.note(format!("the plot shows the first {} files", panels.len()));
            }
            session.draw(panels.len().min(2), panels)?;
        }
        Ok(json!({}))
    }
}

impl<A: TableJob> Command for TableCommand<A> {
    fn run(self, flags: CommonFlags) -> Outcome {
        let session = Session::start(flags)?;
        let members = session.selector().members();
        let open = |own: &DeviceSelector| own.open::<A>(session.precision(), &self.params, &());
        let solvers = Workers::new(members.iter().map(open).collect::<Result<_, _>>()?);
        let files = self.files.list(&session)?;
        let settings = || json!({ "command": A::NAME, "set_of_parameters": self.params });
        let partial = self.resuming.beside_table(settings, &session)?;
        let run = Run {
            params: self.params,
            solvers,
            panels: session.wants_plot().then(Vec::new),
        };
        let own = files.shard.members(0, 1, files.paths.len());
        let read = |feed: &mut dyn FnMut(Fed<Read<A>>) -> Outcome| {
            (1..)
                .zip(&files.paths[own.clone()])
                .try_for_each(|(count, path)| {
                    let table = Table::open(path).map_err(Failure::from);
                    let read = Read {
                        id: path.display().to_string(),
                        input: table.and_then(|table| A::read(&table)),
                        devices: members.len(),
                    };
                    feed(Fed::Item(read, f64::from(count) / own.len() as f64))
                })
        };
        batch::run(run, self.files.is_shard(), partial, read, session)
    }
}
