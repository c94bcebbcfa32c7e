//! Takes from a worker process everything but its two pipes.

use rustix::process::{Resource, Rlimit, setrlimit};

use crate::domain::Limits;

/// Call it before any of the script is parsed.
pub fn confine(limits: &Limits) -> Result<(), Box<dyn std::error::Error>> {
    confine_with(Resource::Cpu, limits.run_seconds.saturating_add(30))
}

/// For a process that serves many runs, and whose time the daemon limits.
pub fn confine_reader(memory_mb: u32) -> Result<(), Box<dyn std::error::Error>> {
    confine_with(Resource::Data, u64::from(memory_mb) << 20)
}

fn confine_with(resource: Resource, limit: u64) -> Result<(), Box<dyn std::error::Error>> {
    let most = |value| Rlimit { current: Some(value), maximum: Some(value) };
    // A host that is stricter already refuses these.
    let _ = setrlimit(Resource::Core, most(0));
    let _ = setrlimit(Resource::Fsize, most(0));
    let _ = setrlimit(resource, most(limit));
    #[cfg(target_os = "linux")]
    linux::confine()?;
    Ok(())
}

/// A script that spins would otherwise outlive a daemon that was killed.
pub fn die_with_parent() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL));
}

#[cfg(target_os = "linux")]
mod linux {
    use landlock::{ABI, Access, AccessFs, Ruleset, RulesetAttr};
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    #[rustfmt::skip]
    const ALLOWED: &[libc::c_long] = &[
        libc::SYS_read, libc::SYS_write, libc::SYS_writev, libc::SYS_close, libc::SYS_brk, libc::SYS_mmap,
        libc::SYS_munmap, libc::SYS_mremap, libc::SYS_madvise, libc::SYS_mprotect, libc::SYS_futex,
        libc::SYS_getrandom, libc::SYS_clock_gettime, libc::SYS_gettimeofday, libc::SYS_sigaltstack,
        libc::SYS_rt_sigaction, libc::SYS_rt_sigprocmask, libc::SYS_rt_sigreturn, libc::SYS_exit, libc::SYS_exit_group,
    ];

    pub fn confine() -> Result<(), Box<dyn std::error::Error>> {
        // Landlock is skipped on a kernel without it; seccomp alone already allows no `open`.
        Ruleset::default().handle_access(AccessFs::from_all(ABI::V3))?.create()?.restrict_self()?;
        let filter = SeccompFilter::new(
            ALLOWED.iter().map(|call| (*call, Vec::new())).collect(),
            SeccompAction::Errno(libc::EPERM.unsigned_abs()),
            SeccompAction::Allow,
            std::env::consts::ARCH.try_into()?,
        )?;
        Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
    }

    #[test]
    fn a_confined_thread_opens_no_file_socket_or_program() {
        let attempts = std::thread::spawn(|| {
            confine().unwrap();
            [
                std::fs::File::open("/").is_ok(),
                std::net::UdpSocket::bind("127.0.0.1:0").is_ok(),
                std::process::Command::new("true").status().is_ok(),
            ]
        });
        assert_eq!(attempts.join().unwrap(), [false; 3]);
    }
}
