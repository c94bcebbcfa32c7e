//! Becomes a program of the system that can start no other, open no socket, and read nothing but its libraries.

use std::{error::Error, os::unix::process::CommandExt, path::Path, process::Command};

/// The `main` of `errand __confined FOLDER PROGRAM ARGUMENT...`. The program may use FOLDER, unless that is empty.
pub fn become_confined() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args_os().skip(2);
    let (folder, program) = arguments.next().zip(arguments.next()).ok_or("a program is missing")?;
    super::die_with_parent();
    confine(Path::new(&program), Some(Path::new(&folder)).filter(|_| !folder.is_empty()))?;
    Err(Command::new(program).args(arguments).exec().into())
}

#[cfg(not(target_os = "linux"))]
fn confine(_: &Path, _: Option<&Path>) -> Result<(), Box<dyn Error>> {
    Err("errand can confine it on Linux only, and does not run it unconfined".into())
}

#[cfg(target_os = "linux")]
fn confine(program: &Path, folder: Option<&Path>) -> Result<(), Box<dyn Error>> {
    use landlock::{
        ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, path_beneath_rules,
    };
    use seccompiler::{
        BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    };

    const LIBRARIES: [&str; 7] =
        ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store", "/etc/ld.so.cache"];
    /// What Landlock does not cover.
    #[rustfmt::skip]
    const DENIED: &[libc::c_long] = &[
        libc::SYS_socket, libc::SYS_socketpair, libc::SYS_io_uring_setup, libc::SYS_kill, libc::SYS_ptrace,
        libc::SYS_process_vm_readv, libc::SYS_process_vm_writev, libc::SYS_truncate, libc::SYS_fchmodat,
        libc::SYS_fchownat, libc::SYS_utimensat, libc::SYS_setxattr, libc::SYS_lsetxattr,
    ];
    #[cfg(target_arch = "x86_64")]
    const OLD_SPELLINGS: &[libc::c_long] =
        &[libc::SYS_fork, libc::SYS_vfork, libc::SYS_chmod, libc::SYS_chown, libc::SYS_lchown];
    #[cfg(not(target_arch = "x86_64"))]
    const OLD_SPELLINGS: &[libc::c_long] = &[];

    let program = program.canonicalize()?;
    let own_libraries = program.ancestors().nth(2).map(|prefix| prefix.join("lib"));
    let readable = LIBRARIES.map(Path::new).into_iter().chain(own_libraries.as_deref()).chain([&*program]);
    let own_files = AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate;
    let status = Ruleset::default()
        .handle_access(AccessFs::from_all(ABI::V3))?
        .create()?
        .add_rules(path_beneath_rules(readable, AccessFs::ReadFile | AccessFs::Execute))?
        .add_rules(path_beneath_rules(["/dev/null"], own_files))?
        .add_rules(path_beneath_rules(folder, own_files | AccessFs::MakeReg | AccessFs::RemoveFile))?
        .restrict_self()?;
    if status.ruleset == RulesetStatus::NotEnforced {
        return Err("it takes Landlock (Linux 5.13) to confine, and errand does not run it unconfined".into());
    }
    let thread = libc::CLONE_THREAD.unsigned_abs().into();
    let is_process = SeccompCondition::new(0, SeccompCmpArgLen::Qword, SeccompCmpOp::MaskedEq(thread), 0)?;
    let denied = DENIED.iter().chain(OLD_SPELLINGS).map(|call| (*call, Vec::new()));
    let denied = denied.chain([(libc::SYS_clone, vec![SeccompRule::new(vec![is_process])?])]).collect();
    // A filter cannot see the flags of clone3. Told that there is no such call, libc falls back on clone.
    for (calls, error) in [(denied, libc::EPERM), ([(libc::SYS_clone3, Vec::new())].into(), libc::ENOSYS)] {
        let refusal = SeccompAction::Errno(error.unsigned_abs());
        let filter = SeccompFilter::new(calls, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?;
        seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?;
    }
    Ok(())
}

#[cfg(all(test, target_os = "linux"))]
#[test]
fn a_confined_thread_has_its_folder_and_threads_and_nothing_else() {
    let (inside, outside) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    let attempts = || {
        confine(Path::new("/bin/sh"), Some(inside.path())).unwrap();
        [
            std::fs::write(inside.path().join("a"), "a").is_ok(),
            std::thread::spawn(|| ()).join().is_ok(),
            std::fs::read(outside.path()).is_ok(),
            std::fs::write(outside.path(), "a").is_ok(),
            std::net::UdpSocket::bind("127.0.0.1:0").is_ok(),
            Command::new("/bin/sh").args(["-c", ":"]).status().is_ok(),
        ]
    };
    let outcome = std::thread::scope(|scope| scope.spawn(attempts).join().unwrap());
    assert_eq!(outcome, [true, true, false, false, false, false]);
}
