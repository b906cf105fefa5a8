//! The manual's code is that of the examples.

use std::path::Path;

/// A line `<!-- FILE -->` says that the next block of code is part of that file.
#[test]
fn quoted_code_is_in_its_file() {
    let read = |name: &str| {
        std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap()
    };
    for page in ["docs/writing-a-plugin.md", "docs/precision.md"].map(read) {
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
                code.len() > 10 && read(file).contains(code),
                "{file} lacks:\n{code}"
            );
        }
    }
}
