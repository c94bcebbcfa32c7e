//! The desktop's keyring, through the Secret Service.

#[cfg(target_os = "linux")]
pub use linux::{get, put};

#[cfg(not(target_os = "linux"))]
pub fn get(_id: &str) -> Result<Option<Vec<u8>>, String> {
    Err("errand uses a keyring on Linux only".into())
}

#[cfg(not(target_os = "linux"))]
pub fn put(id: &str, _key: &str) -> Result<(), String> {
    get(id).map(drop)
}

#[cfg(target_os = "linux")]
mod linux {
    use std::{collections::HashMap, sync::mpsc, time::Duration};

    use secret_service::{EncryptionType, Error, blocking::SecretService};

    const ANSWER_TIME: Duration = Duration::from_secs(10);

    fn attributes(id: &str) -> HashMap<&str, &str> {
        HashMap::from([("application", "errand"), ("vault", id)])
    }

    /// A bus that does not answer would block for good, so the call gets a thread that can be left behind.
    fn with_service<T: Send + 'static>(
        work: impl FnOnce(SecretService) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, String> {
        let (done, outcome) = mpsc::channel();
        std::thread::spawn(move || {
            done.send(SecretService::connect(EncryptionType::Dh).and_then(work).map_err(|error| error.to_string()))
        });
        outcome.recv_timeout(ANSWER_TIME).map_err(|error| error.to_string())?
    }

    pub fn get(id: &str) -> Result<Option<Vec<u8>>, String> {
        let id = id.to_owned();
        with_service(move |service| {
            let found = service.search_items(attributes(&id))?;
            if found.unlocked.is_empty() && !found.locked.is_empty() {
                return Err(Error::Locked);
            }
            found.unlocked.first().map(|item| item.get_secret()).transpose()
        })
    }

    pub fn put(id: &str, key: &str) -> Result<(), String> {
        let (id, key) = (id.to_owned(), key.to_owned());
        with_service(move |service| {
            let collection = service.get_default_collection()?;
            collection.ensure_unlocked()?;
            collection.create_item("errand's vault key", attributes(&id), key.as_bytes(), true, "text/plain").map(drop)
        })
    }
}
