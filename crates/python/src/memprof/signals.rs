//! SIGTERM and SIGHUP wake the saver, which then ends the process as they would have.
//!
//! The handler is not Python's: that would not run during a native call, and the program would see it.

#![expect(unsafe_code, reason = "a signal handler has only the C library to work with")]

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicPtr};
use std::time::Duration;
use std::{mem, process, thread};

use super::bytes::thread::Thread;

/// The longest that the handler waits for the saver.
const MAX_WAIT: Duration = Duration::from_secs(5);

/// The saver's process and thread. They are leaked.
static SAVER: AtomicPtr<(u32, thread::Thread)> = AtomicPtr::new(null_mut());
static RECEIVED: AtomicI32 = AtomicI32::new(0);

pub(super) fn wake_on_termination(saver: &thread::Thread) {
    RECEIVED.store(0, SeqCst);
    SAVER.store(Box::leak(Box::new((process::id(), saver.clone()))), SeqCst);
    catch();
}

/// Leaves alone a signal that is ignored, or that the program handles.
pub(super) fn catch() {
    // The first process of a container is not ended by a signal that it does not handle.
    for signal in [libc::SIGTERM, libc::SIGHUP]
        .into_iter()
        .filter(|_| process::id() != 1 && !SAVER.load(SeqCst).is_null())
    {
        // SAFETY: It is plain data, and the handler does only what a handler may.
        unsafe {
            let mut action = mem::zeroed::<libc::sigaction>();
            libc::sigaction(signal, null_mut(), &mut action);
            if action.sa_sigaction == libc::SIG_DFL {
                action.sa_sigaction = handle as *const () as usize;
                action.sa_flags = libc::SA_RESTART;
                libc::sigaction(signal, &action, null_mut());
            }
        }
    }
}

extern "C" fn handle(signal: c_int) {
    // SAFETY: It was leaked before the handler was set.
    let (process, saver) = unsafe { &*SAVER.load(SeqCst) };
    if *process == process::id() {
        RECEIVED.store(signal, SeqCst);
        saver.unpark();
        // Keep the program from running on while the saver works, unless this thread may hold a
        // lock that the saver needs.
        if Thread::with(Thread::is_hidden) {
            return;
        }
        thread::sleep(MAX_WAIT);
    }
    end(signal);
}

/// If a signal has come, runs `save` and ends the process.
pub(super) fn end_if_terminated(save: impl FnOnce()) {
    let signal = RECEIVED.load(SeqCst);
    if signal != 0 {
        save();
        end(signal);
    }
}

fn end(signal: c_int) {
    // SAFETY: They take a signal's number, and a set that is filled in here.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        let mut only = mem::zeroed();
        libc::sigemptyset(&mut only);
        libc::sigaddset(&mut only, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &only, null_mut());
        libc::raise(signal);
    }
}

/// So that this thread takes no signal that is meant for the program's.
pub(super) fn block_all() {
    // SAFETY: The set is filled in here.
    unsafe {
        let mut all = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, null_mut());
    }
}
