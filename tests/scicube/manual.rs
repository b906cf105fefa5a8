//! The manual's code is that of the examples, and its commands run.

use std::fs;
use std::path::Path;
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn read(name: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(ROOT).join(name)).unwrap()
}

fn pages() -> impl Iterator<Item = String> {
    let files = fs::read_dir(Path::new(ROOT).join("docs")).unwrap();
    files
        .map(|file| file.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain(["README.md".into()])
        .map(read)
}

/// A line `<!-- FILE -->` says that the next block of code is part of that file.
#[test]
fn quoted_code_is_in_its_file() {
    for page in pages() {
        let quotes = Vec::from_iter(page.split("<!-- ").skip(1));
        assert_eq!(
            quotes.len(),
            page.matches("```rust").count() + page.matches("```toml").count()
        );
        for quote in quotes {
            let (file, rest) = quote.split_once(" -->\n").unwrap();
            let code = rest
                .split_once('\n')
                .unwrap()
                .1
                .split("```")
                .next()
                .unwrap();
            assert!(
                code.len() > 10
                    && read(file)
                        .replace("//! ", "")
                        .contains(code.replace("//! ", "").as_str()),
                "{file} lacks:\n{code}"
            );
        }
    }
}

/// They are typed in the checkout, but here they write into a temporary folder.
#[test]
fn blocks_of_shell_commands_run() {
    let folder = tempfile::tempdir().unwrap();
    let mut blocks = 0;
    for page in pages() {
        for block in page.split("```sh\n").skip(1) {
            let commands = block.split("```").next().unwrap();
            let script =
                format!("ln -sfn \"$1/tests\" tests; scicube() {{ \"$0\" \"$@\"; }}\n{commands}");
            let output = Command::new("sh")
                .args(["-ec", &script, env!("CARGO_BIN_EXE_scicube"), ROOT])
                .current_dir(&folder)
                .output()
                .unwrap();
            assert!(
                output.status.success(),
                "{commands}{}",
                String::from_utf8_lossy(&output.stderr)
            );
            blocks += 1;
        }
    }
    assert!(blocks >= 5);
}
