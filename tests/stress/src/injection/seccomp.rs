//! Failing one thread's file operations in the kernel, where the C library's and raw ones both pass.
//!
//! A seccomp filter holds each such call until another thread has said whether it goes ahead.

#![expect(unsafe_code, reason = "seccomp has no safe interface")]

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::mpsc;
use std::time::Duration;
use std::{io, mem, thread};

use anyhow::{Result, anyhow, ensure};
use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, c_long, sock_filter};
use rustix::event::{PollFd, PollFlags, poll};

use crate::Unavailable;

/// The name of a system call.
pub(super) type Call = &'static str;

/// `close` is missing: a real one that fails has still closed the file, which a filter cannot mimic.
const CALLS: &[(c_long, Call)] = &[
    (libc::SYS_openat, "open"),
    (libc::SYS_read, "read"),
    (libc::SYS_pread64, "read"),
    (libc::SYS_write, "write"),
    (libc::SYS_pwrite64, "write"),
    (libc::SYS_lseek, "seek"),
    (libc::SYS_mmap, "mmap"),
    (libc::SYS_statx, "stat"),
    (libc::SYS_newfstatat, "stat"),
    (libc::SYS_fstat, "stat"),
    (libc::SYS_getdents64, "list"),
    (libc::SYS_flock, "flock"),
    (libc::SYS_ftruncate, "truncate"),
    (libc::SYS_utimensat, "touch"),
    (libc::SYS_fchmod, "chmod"),
    (libc::SYS_fchmodat, "chmod"),
    (libc::SYS_mkdirat, "mkdir"),
    (libc::SYS_unlinkat, "unlink"),
    (libc::SYS_renameat2, "rename"),
    // `renameat`, which the `libc` crate does not name there.
    #[cfg(target_arch = "aarch64")]
    (38, "rename"),
];

/// Newer architectures have only the forms above.
#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[(c_long, Call)] = &[
    (libc::SYS_open, "open"),
    (libc::SYS_stat, "stat"),
    (libc::SYS_lstat, "stat"),
    (libc::SYS_chmod, "chmod"),
    (libc::SYS_mkdir, "mkdir"),
    (libc::SYS_rmdir, "rmdir"),
    (libc::SYS_unlink, "unlink"),
    (libc::SYS_rename, "rename"),
    (libc::SYS_renameat, "rename"),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[(c_long, Call)] = &[];

/// Runs `work` on a new thread. Each of its file operations fails with the error that `decide` gives.
///
/// After an error the thread may live on, so the process should end.
pub(super) fn supervise(
    work: impl FnOnce() + Send + 'static,
    mut decide: impl FnMut(Call) -> Result<Option<i32>>,
    patience: Duration,
) -> Result<()> {
    let (sender, listener) = mpsc::sync_channel(1);
    let worker = thread::spawn(move || {
        let listener = filter_this_thread();
        let is_filtered = listener.is_ok();
        if sender.send(listener).is_ok() && is_filtered {
            work();
        }
    });
    let listener =
        listener.recv()?.map_err(|it| Unavailable::because("seccomp's notifications", it))?;
    loop {
        let mut ready = [PollFd::new(&listener, PollFlags::IN)];
        ensure!(poll(&mut ready, Some(&patience.try_into()?))? > 0, "it hangs, for {patience:?}");
        if !ready[0].revents().contains(PollFlags::IN) {
            break;
        }
        answer(&listener, &mut decide)?;
    }
    worker.join().map_err(|panic| {
        let message = panic.downcast_ref::<String>().map_or("", String::as_str);
        anyhow!("a panic reached the compiler: {message}")
    })
}

/// Returns the descriptor on which the thread's calls wait. It hangs up when the thread has ended.
fn filter_this_thread() -> io::Result<OwnedFd> {
    let op = |code: u32, k: u32, jt, jf| sock_filter { code: code as u16, k, jt, jf };
    let load = |offset: usize| op(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0, 0);
    let [allow, hold] =
        [libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF].map(|it| op(BPF_RET, it, 0, 0));
    let number = load(mem::offset_of!(libc::seccomp_data, nr));
    let mmap_flags = load(mem::offset_of!(libc::seccomp_data, args) + 3 * 8);

    // To map memory is no file operation.
    let mut program = vec![number, op(BPF_JMP | BPF_JEQ, libc::SYS_mmap as u32, 0, 3), mmap_flags];
    program.extend([op(BPF_JMP | BPF_JSET, libc::MAP_ANONYMOUS as u32, 0, 1), allow, number]);
    for &(call, _) in CALLS.iter().chain(OLDER_CALLS) {
        program.extend([op(BPF_JMP | BPF_JEQ, call as u32, 0, 1), hold]);
    }
    program.push(allow);

    rustix::thread::set_no_new_privs(true)?;
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
    let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER);
    // SAFETY: The kernel only reads `program` and the instructions, which are still in scope.
    match unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: It is a new descriptor, which nothing else owns.
        listener => Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) }),
    }
}

fn answer(listener: &OwnedFd, decide: impl FnOnce(Call) -> Result<Option<i32>>) -> Result<()> {
    let check = |result| if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) };
    // SAFETY: It is made of integers.
    let mut held: libc::seccomp_notif = unsafe { mem::zeroed() };
    // SAFETY: This request fills in a `seccomp_notif`.
    check(unsafe {
        libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut held)
    })?;

    let known = CALLS.iter().chain(OLDER_CALLS).find(|it| it.0 == c_long::from(held.data.nr));
    let (error, flags) = match decide(known.expect("the filter holds no other").1)? {
        Some(error) => (-error, 0),
        None => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
    };
    let reply = libc::seccomp_notif_resp { id: held.id, val: 0, error, flags };
    // SAFETY: This request reads a `seccomp_notif_resp`.
    Ok(check(unsafe {
        libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const reply)
    })?)
}
