//! Joins the JavaScript modules in `assets/` into one script.

/// They are written as modules so that the linter can follow their names; at run time they share a scope.
/// Each `import` must stand on one line.
pub fn bundle(modules: &[&str]) -> String {
    let lines = modules.iter().flat_map(|module| module.lines()).map(str::trim_start);
    let code = lines.filter(|line| !(line.is_empty() || line.starts_with("import ") || line.starts_with("//")));
    code.flat_map(|line| [line.strip_prefix("export ").unwrap_or(line), "\n"]).collect()
}
