//! No kernel in the workspace calls CubeCL's transcendental functions: they are wrong in f64 on
//! some devices, and need the toolkit on CUDA.

use std::fs;
use std::path::{Path, PathBuf};

const FORBIDDEN: &str = "sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh atan2 \
                         exp exp_m1 expm1 ln log log1p ln_1p powf powi erf hypot rhypot";

/// `text` up to the bracket that closes its first `open`, and the rest.
fn split_after_group(text: &str, open: char, close: char) -> (&str, &str) {
    let mut depth = 0;
    let end = text.find(|c| {
        depth += i32::from(c == open) - i32::from(c == close);
        c == close && depth == 0
    });
    text.split_at(end.map_or(text.len(), |end| end + 1))
}

/// The text of each item under `#[cube]`, without comments or the host's `comptime!`.
fn kernels(source: &str) -> Vec<String> {
    let code: String = source
        .lines()
        .flat_map(|line| line.split("//").next())
        .collect();
    let marks = code
        .match_indices("#[cube")
        .map(|(start, _)| &code[start..]);
    let without_comptime = |mut rest: &str| {
        let mut kept = String::new();
        while let Some((before, after)) = rest.split_once("comptime!") {
            kept += before;
            rest = split_after_group(after, '(', ')').1;
        }
        kept + rest
    };
    let items = marks.filter(|item| !item.starts_with("#[cube(comptime)]"));
    items
        .map(|item| without_comptime(split_after_group(item, '{', '}').0))
        .collect()
}

/// The built-ins are methods, so a call is `x.name(` or `Type::name(`. Ours are `module::name(`.
fn forbidden_calls(source: &str) -> Vec<&'static str> {
    let calls = |kernel: &str, name: &str| {
        let on_a_type = |(end, _)| {
            let owner = kernel[..end]
                .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
                .next()
                .unwrap_or("");
            !owner.starts_with(char::is_lowercase) || ["f32", "f64"].contains(&owner)
        };
        kernel.contains(&format!(".{name}("))
            || kernel.match_indices(&format!("::{name}(")).any(on_a_type)
    };
    let kernels = kernels(source);
    FORBIDDEN
        .split(' ')
        .filter(|name| kernels.iter().any(|kernel| calls(kernel, name)))
        .collect()
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    let expand = |path: PathBuf| match path.is_dir() && !path.ends_with("target") {
        true => sources(&path),
        false => vec![path],
    };
    paths
        .flat_map(expand)
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .collect()
}

#[test]
fn no_kernel_calls_them() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folders = [
        "algorithms",
        "benches",
        "examples",
        "framework",
        "src",
        "tests",
    ];
    let mut kernels_seen = 0;
    for path in folders
        .iter()
        .flat_map(|folder| sources(&root.join(folder)))
        .filter(|path| !path.ends_with(file!()))
    {
        let source = fs::read_to_string(&path).unwrap();
        kernels_seen += kernels(&source).len();
        let calls = forbidden_calls(&source);
        assert!(
            calls.is_empty(),
            "{} calls {calls:?}: use scicube_core::math",
            path.display()
        );
    }
    assert!(kernels_seen > 50, "only {kernels_seen} kernels were found");
}

#[test]
fn the_scan_tells_them_from_ours_and_the_hosts() {
    let found = |body: &str| {
        forbidden_calls(&format!(
            "#[cube(launch)]\nfn f() {{ if a {{ b }} {body} }} fn host() {{ x.erf() }}"
        ))
    };
    assert_eq!(
        found("x\n    .sin() + F::exp(x) + Vector::<F, N>::ln(x) + f32::powf(x, y)"),
        ["sin", "exp", "ln", "powf"]
    );
    assert!(
        found("math::exp(x) + ln::<F, N>(x) + comptime!((2.0).ln()) + x.sqrt() // x.cos()\n")
            .is_empty()
    );
}
