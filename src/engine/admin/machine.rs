//! The usual troubles of a machine, for `errand doctor`.

use std::path::Path;

fn says(file: &Path, value: &str) -> bool {
    std::fs::read_to_string(file).is_ok_and(|text| text.trim() == value)
}

/// What may be why a browser does not start. `root` is `/`.
pub fn browser_advice(root: &Path, browser: Option<&Path>) -> Option<&'static str> {
    // Ubuntu's /usr/bin/chromium-browser is a short script that starts the snap.
    let is_snap = |path: &Path| {
        let script =
            path.metadata().ok().filter(|file| file.len() < 1 << 14).and_then(|_| std::fs::read_to_string(path).ok());
        path.starts_with("/snap") || script.is_some_and(|script| script.contains("/snap/bin/"))
    };
    let kernel = root.join("proc/sys");
    if browser.is_some_and(is_snap) {
        Some(
            "That Chromium is a snap, which may not use errand's hidden folder. Install Google Chrome's .deb, or set ERRAND_HOME to ~/errand.",
        )
    } else if says(&kernel.join("kernel/apparmor_restrict_unprivileged_userns"), "1") {
        Some(
            "AppArmor denies user namespaces here, as Ubuntu's does since 23.10. Install Google Chrome's .deb, which is allowed them, or give your Chromium a profile with `userns`.",
        )
    } else if says(&kernel.join("kernel/unprivileged_userns_clone"), "0")
        || says(&kernel.join("user/max_user_namespaces"), "0")
    {
        Some("User namespaces are off here. Install chromium-sandbox, or turn them on with sysctl.")
    } else {
        None
    }
}

pub fn lacks_fonts(root: &Path) -> bool {
    fn has_font(folder: &Path, depth: usize) -> bool {
        let is_font =
            |path: &Path| path.extension().is_some_and(|kind| ["ttf", "otf", "ttc"].iter().any(|known| kind == *known));
        let mut entries = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        entries.any(|path| is_font(&path) || depth > 0 && has_font(&path, depth - 1))
    }
    let folders =
        ["usr/share/fonts", "usr/local/share/fonts", "run/current-system/sw/share/X11/fonts", "System/Library/Fonts"];
    !folders.iter().any(|folder| has_font(&root.join(folder), 4))
}

/// None where systemd does not run.
pub fn lingers(root: &Path, user: &str) -> Option<bool> {
    root.join("run/systemd/system").exists().then(|| root.join("var/lib/systemd/linger").join(user).exists())
}

#[cfg(test)]
#[test]
fn the_usual_troubles_are_told_from_the_machines_files() {
    let root = tempfile::tempdir().unwrap();
    let (root, write) = (root.path(), |name: &str, text: &str| {
        let file = root.path().join(name);
        std::fs::create_dir_all(file.parent().unwrap()).and(std::fs::write(&file, text)).map(|()| file).unwrap()
    });
    assert_eq!((browser_advice(root, None), lacks_fonts(root), lingers(root, "ada")), (None, true, None));
    write("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n");
    assert!(browser_advice(root, None).unwrap().contains("AppArmor"));
    assert!(browser_advice(root, Some(&write("chromium", "exec /snap/bin/chromium"))).unwrap().contains("snap"));
    ["usr/share/fonts/truetype/a/a.ttf", "run/systemd/system/x", "var/lib/systemd/linger/ada"]
        .iter()
        .for_each(|name| drop(write(name, "")));
    assert_eq!((lacks_fonts(root), lingers(root, "ada"), lingers(root, "bob")), (false, Some(true), Some(false)));
}
