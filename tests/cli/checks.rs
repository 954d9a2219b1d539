//! What a build finds that the cluster would refuse or ignore.

mod server;
