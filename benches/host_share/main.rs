//! The host's share of each workload on a GPU, measured without one.
//!
//! A workload first runs on a stand-in with an H100's limits, which records what is read back. It then
//! runs through CubeCL's CUDA runtime on a mock of the driver, whose kernels take no time and whose
//! reads replay that record. Both runs must give the same output.

#[path = "../../tests/cuda/mock.rs"]
mod mock;
#[path = "../../tests/cuda/stand_in.rs"]
mod stand_in;
mod workloads;

use clap::Parser;
use mock::{Counts, Driver, Machine};
use scicube::reduce::{self, Rows};
use scicube::{Device, DeviceArray, Precision, Prepared, Watch};
use std::error::Error;
use std::ffi::{CString, c_void};
use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;
use workloads::Row;

/// Times the host's share of the GPU workloads, and holds their calls to the driver to known counts
#[derive(Parser)]
struct Options {
    /// Only count, and only the workloads that are quick to record
    #[arg(long)]
    quick: bool,
    /// Only the workloads whose names start so
    #[arg(default_value = "")]
    only: String,
    /// Repeat each for so many seconds
    #[arg(long, default_value_t = 1.0)]
    seconds: f64,
    /// Keep the records here, since some take minutes to make. One that no longer fits is made again
    #[arg(long, value_name = "FOLDER")]
    records: Option<PathBuf>,
}

/// What a run read from its device, and a checksum of its output.
type Record = (Vec<Vec<u8>>, u32);

fn checksum(plan: &Prepared) -> scicube::Result<u32> {
    Ok(crc32fast::hash(plan.output()?.to_string().as_bytes()))
}

#[repr(C)]
struct Read(*const u8, usize);

struct Bench {
    options: Options,
    driver: Driver,
    replay: unsafe extern "C" fn(*mut Read, usize),
    stand_in: Device,
    mock: Device,
}

impl Bench {
    fn new(options: Options) -> Result<Self, Box<dyn Error>> {
        let driver = Driver::of(&Machine::default());
        let path = CString::new(driver.library().into_os_string().into_encoded_bytes())?;
        // SAFETY: the library is the mock, and this is its function's type. Once loaded, it is the
        // one that cudarc finds.
        let replay = unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
            let function = libc::dlsym(library, c"mock_replay".as_ptr());
            std::mem::transmute::<*mut c_void, Option<unsafe extern "C" fn(*mut Read, usize)>>(
                function,
            )
        };
        Ok(Self {
            options,
            driver,
            replay: replay.ok_or("the mock did not load")?,
            stand_in: stand_in::open(),
            mock: Device::open("cuda".parse()?)?,
        })
    }

    /// The median seconds of a warm run, and its counts.
    fn measure(
        &self,
        reads: &[Vec<u8>],
        mut run: impl FnMut() -> scicube::Result<()>,
    ) -> scicube::Result<(f64, Counts)> {
        let mut timed = || {
            let mut reads = Vec::from_iter(reads.iter().map(|own| Read(own.as_ptr(), own.len())));
            // SAFETY: the record outlives the run, which ends with a read.
            unsafe { (self.replay)(reads.as_mut_ptr(), reads.len()) };
            self.driver.take_counts();
            let start = Instant::now();
            run()?;
            let (seconds, counts) = (start.elapsed().as_secs_f64(), self.driver.take_counts());
            Ok::<_, scicube::Error>((seconds - 1e-9 * counts.copy_nanoseconds as f64, counts))
        };
        // The first compiles, and the pools settle in the second.
        timed()?;
        timed()?;
        let (begun, (seconds, counts)) = (Instant::now(), timed()?);
        let mut times = vec![seconds];
        while !self.options.quick && begun.elapsed().as_secs_f64() < self.options.seconds {
            times.push(timed()?.0);
        }
        times.sort_by(f64::total_cmp);
        Ok((times[times.len() / 2], counts))
    }

    fn run(&self, name: &str) -> Result<(f64, Counts), Box<dyn Error>> {
        let Some((algorithm, own)) = name.split_once('/') else {
            let values = DeviceArray::<f32>::uninit(&self.mock, 1_000_000_000)?;
            let sum = || reduce::sum(&values, &Rows::whole(values.len()))?.read(|_| ());
            return Ok(self.measure(&[vec![0; 64]], sum)?);
        };
        let entry = scicube::registry().get(algorithm)?.clone();
        let workload = match entry.workloads().into_iter().find(|case| case.name == own) {
            Some(case) => case.workload(),
            None => entry.sample(own.parse()?, 0),
        };
        let plan = |device| workload.plan(&stand_in::within_mesas_limits(device), Precision::F32);
        let replay = |(reads, output): &Record| -> Result<_, Box<dyn Error>> {
            let mut plan = plan(&self.mock)?;
            let figures = self.measure(reads, || plan.run(&Watch::default()))?;
            match checksum(&plan)? == *output {
                true => Ok(figures),
                false => Err("the replay gave another output".into()),
            }
        };
        let path =
            (self.options.records.as_ref()).map(|folder| folder.join(name.replace('/', "-")));
        let file = path.as_ref().and_then(|path| File::open(path).ok());
        let kept = file.and_then(|file| ciborium::from_reader(BufReader::new(file)).ok());
        if let Some(Ok(figures)) = kept.as_ref().map(replay) {
            return Ok(figures);
        }
        let mut recorded = plan(&self.stand_in)?;
        let reads = stand_in::reads_of(|| recorded.run(&Watch::default()))?;
        let record = (reads, checksum(&recorded)?);
        if let Some((folder, path)) = self.options.records.as_ref().zip(path) {
            std::fs::create_dir_all(folder)?;
            ciborium::into_writer(&record, BufWriter::new(File::create(path)?))?;
        }
        replay(&record)
    }
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let bench = Bench::new(Options::parse())?;
    let Options { quick, only, .. } = &bench.options;
    println!(
        "| workload | host (ms) | launches | blocking reads | other waits | allocations | sent (MB) | read (MB) |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    let mut status = ExitCode::SUCCESS;
    let rows = workloads::ROWS.iter();
    for row in rows.filter(|row| row.name.starts_with(only) && (row.is_quick || !quick)) {
        let Row { name, most, .. } = row;
        let (seconds, counts) = bench
            .run(name)
            .map_err(|error| format!("{name}: {error}"))?;
        let time = if *quick {
            "-".into()
        } else {
            format!("{:.2}", 1e3 * seconds)
        };
        let Counts {
            launches,
            reads,
            allocations,
            upload_bytes,
            read_bytes,
            ..
        } = counts;
        let waits = counts.waits.saturating_sub(reads);
        let [sent, read] = [upload_bytes, read_bytes].map(|bytes| bytes as f64 / 1e6);
        println!(
            "| {name} | {time} | {launches} | {reads} | {waits} | {allocations} | {sent:.2} | {read:.2} |"
        );
        let found = [
            launches,
            reads,
            waits,
            allocations,
            upload_bytes + read_bytes,
        ];
        if found.iter().zip(most).any(|(found, most)| found > most) {
            eprintln!("error: {name} has the counts {found:?}, and may have {most:?}");
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}
