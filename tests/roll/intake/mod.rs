//! From a requirement, a task file or a tracker to cards that the loop delivers.

mod backlog;
mod design;
mod init;
