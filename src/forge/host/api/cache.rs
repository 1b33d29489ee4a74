//! Remembers recent replies by their `ETag`, because polling with one costs no quota.

use std::collections::VecDeque;

use super::ApiReply;

const MOST_ENTRIES: usize = 256;
const MOST_BYTES: usize = 8 << 20;

/// The least recently stored reply is the first to go.
#[derive(Default)]
pub struct Cache(VecDeque<(String, ApiReply)>);

impl Cache {
    pub fn find(&self, path: &str) -> Option<ApiReply> {
        self.0.iter().find(|(key, _)| key == path).map(|(_, reply)| reply.clone())
    }

    pub fn forget(&mut self, path: &str) {
        self.0.retain(|(key, _)| key != path);
    }

    pub fn store(&mut self, path: &str, reply: &ApiReply) {
        self.forget(path);
        if reply.status.is_success() && reply.etag.is_some() {
            self.0.push_back((path.to_owned(), reply.clone()));
        }
        while self.0.len() > MOST_ENTRIES || self.bytes() > MOST_BYTES {
            self.0.pop_front();
        }
    }

    fn bytes(&self) -> usize {
        self.0.iter().map(|(_, reply)| reply.body.len()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_replies_make_room() {
        let reply = |bytes| ApiReply {
            request: String::new(),
            status: http::StatusCode::OK,
            etag: Some("\"a\"".parse().unwrap()),
            next_query: None,
            body: vec![0; bytes].into(),
        };
        let mut cache = Cache::default();
        (0..=MOST_ENTRIES).for_each(|n| cache.store(&n.to_string(), &reply(1)));
        assert!(cache.find("0").is_none() && cache.find("1").is_some());
        cache.store("large", &reply(MOST_BYTES));
        assert_eq!(cache.0.len(), 1);
    }
}
