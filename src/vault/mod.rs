//! Secrets, model keys, logins, sign-ins, channels and MCP servers, in one file under AES-256-GCM.

mod keyring;

use std::{
    collections::BTreeMap,
    io::ErrorKind,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use aes_gcm::{Aes256Gcm, KeyInit, aead::Aead};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

use crate::{
    config::{Config, Home, KeyPlace, write_private},
    domain::{
        Authorization, Channel, Fault, FaultKind, Login, McpServer, ModelConfig, Name, NotionAccount, Provider, Secret,
        Service, SiteSecret, Subscription,
    },
    lock::Lock,
    policy::security::scrub::Scrubber,
};

/// Format 2 has sign-ins, which an errand that reads only 1 would drop. A vault with none is still written as 1.
const FORMAT: u32 = 2;

type Key = [u8; 32];

#[derive(Debug, thiserror::Error)]
enum VaultError {
    #[error("its key is not in {0}. Restore the key; or move the vault away to start an empty one")]
    KeyMissing(String),
    #[error(
        "the keyring that holds its key does not answer ({0}). Unlock it, then run `errand daemon stop` in your desktop session"
    )]
    Keyring(String),
    #[error("it is damaged, or the key is another vault's. Restore both from a backup")]
    Damaged,
    #[error("it has format {0}, and this errand reads up to {FORMAT}. Upgrade errand")]
    Newer(u32),
    #[error("{0}. Check the disk and the folder's permissions")]
    Io(#[from] std::io::Error),
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Contents {
    pub secrets: BTreeMap<Name, SiteSecret>,
    pub logins: BTreeMap<Name, Login>,
    /// By the name of the model's configuration.
    pub keys: BTreeMap<Name, Secret>,
    /// Whose each key is. A model's name can be changed to that of another provider, who must not be sent it.
    pub key_providers: BTreeMap<Name, Provider>,
    pub authorizations: BTreeMap<Service, Authorization>,
    /// Where errand 0.1 kept ChatGPT's tokens. They move to `authorizations` as the vault is read.
    #[serde(skip_serializing)]
    subscriptions: BTreeMap<Name, Subscription>,
    pub channels: BTreeMap<Name, Channel>,
    pub mcp_servers: BTreeMap<Name, McpServer>,
    pub notion: Option<NotionAccount>,
}

impl Contents {
    fn upgraded(mut self) -> Option<Self> {
        for (model, subscription) in std::mem::take(&mut self.subscriptions) {
            self.authorizations.insert(Service::ChatGpt(model), subscription.into_authorization().ok()?);
        }
        Some(self)
    }

    /// For the passwords, keys and tokens.
    pub fn scrubber(&self) -> Scrubber {
        let (mut scrubber, passwords) = (Scrubber::default(), self.secrets.values().map(|secret| &secret.value));
        passwords
            .chain(self.keys.values())
            .chain(self.notion.iter().flat_map(|account| &account.token))
            .chain(self.authorizations.values().flat_map(Authorization::secrets))
            .for_each(|secret| scrubber.add(secret));
        scrubber
    }

    pub fn key(&self, name: &Name, model: &ModelConfig) -> Option<&Secret> {
        let is_its_own = self.key_providers.get(name).is_none_or(|provider| *provider == model.provider());
        self.keys.get(name).filter(|_| is_its_own || model.base_url.is_some())
    }

    pub fn secret(&self, name: &Name) -> Result<&SiteSecret, Fault> {
        let advice = format!("There is no secret named {name}. Save it with `errand secret set {name} --site HOST`.");
        self.secrets.get(name).ok_or_else(|| FaultKind::NotFound.because(advice))
    }

    pub fn login(&self, name: &Name) -> Result<&Login, Fault> {
        let advice = format!("There is no login named {name}. Save it with `errand login URL --name {name}`.");
        self.logins.get(name).ok_or_else(|| FaultKind::NotFound.because(advice))
    }
}

/// The file, as JSON.
#[derive(Serialize, Deserialize)]
struct Sealed {
    format: u32,
    key: KeyPlace,
    /// Names its key in the keyring.
    id: String,
    nonce: String,
    data: String,
}

#[derive(Clone)]
struct Unlocked {
    key: Key,
    place: KeyPlace,
    id: String,
}

#[derive(Clone)]
pub struct Vault {
    home: Home,
    /// Held while the file is read or changed.
    unlocked: Arc<Mutex<Option<Unlocked>>>,
}

impl Vault {
    pub fn new(home: Home) -> Self {
        Self { home, unlocked: Arc::default() }
    }

    fn file(&self) -> PathBuf {
        self.home.data().join("vault.json")
    }

    fn key_file(&self) -> PathBuf {
        self.home.data().join("vault.key")
    }

    pub async fn read(&self) -> Result<Contents, Fault> {
        self.blocking(|vault| vault.load(&mut vault.unlocked.locked()).map_err(|error| vault.fault(error))).await
    }

    pub async fn change<T: Send + 'static>(
        &self,
        change: impl FnOnce(&mut Contents) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        self.blocking(|vault| {
            let mut unlocked = vault.unlocked.locked();
            let mut contents = vault.load(&mut unlocked).map_err(|error| vault.fault(error))?;
            let outcome = change(&mut contents)?;
            // Only a new vault needs the config, whose errors must not cost a token that has just been issued.
            let wanted = unlocked
                .as_ref()
                .map_or_else(|| Config::load(&vault.home).map(|config| config.vault_key), |known| Ok(known.place))?;
            vault.save(&mut unlocked, &contents, wanted).map_err(|error| vault.fault(error))?;
            Ok(outcome)
        })
        .await
    }

    /// For a new vault, which gets its key in a file.
    pub async fn fill(&self, contents: Contents) -> Result<(), Fault> {
        self.blocking(move |vault| vault.save(&mut None, &contents, KeyPlace::File).map_err(|error| vault.fault(error)))
            .await
    }

    /// None before the first secret is saved.
    pub async fn key_place(&self) -> Result<Option<KeyPlace>, Fault> {
        self.read().await?;
        Ok(self.unlocked.locked().as_ref().map(|unlocked| unlocked.place))
    }

    pub fn describe(&self, place: KeyPlace) -> String {
        match place {
            KeyPlace::Keyring => "the desktop's keyring".into(),
            KeyPlace::File => self.key_file().display().to_string(),
        }
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(Self) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let vault = self.clone();
        tokio::task::spawn_blocking(|| work(vault))
            .await
            .map_err(|error| self.fault(std::io::Error::other(error).into()))?
    }

    fn fault(&self, error: VaultError) -> Fault {
        FaultKind::Storage.because(format!("Cannot open the vault {}: {error}.", self.file().display()))
    }

    fn load(&self, unlocked: &mut Option<Unlocked>) -> Result<Contents, VaultError> {
        let bytes = match std::fs::read(self.file()) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                *unlocked = None;
                return Ok(Contents::default());
            }
            other => other?,
        };
        let header: serde_json::Value = serde_json::from_slice(&bytes).map_err(|_| VaultError::Damaged)?;
        if let Some(format) = header["format"].as_u64().filter(|format| *format > FORMAT.into()) {
            return Err(VaultError::Newer(format.try_into().unwrap_or(u32::MAX)));
        }
        let sealed: Sealed = serde_json::from_value(header).map_err(|_| VaultError::Damaged)?;
        // The keyring is slow and may lock again, so its answer is kept; a file is simply read.
        let key = match unlocked.as_ref().filter(|known| known.id == sealed.id && known.place == KeyPlace::Keyring) {
            Some(known) => known.key,
            None => self.find_key(&sealed)?,
        };
        let open = || {
            let nonce: [u8; 12] = BASE64_STANDARD.decode(&sealed.nonce).ok()?.try_into().ok()?;
            let data = BASE64_STANDARD.decode(&sealed.data).ok()?;
            serde_json::from_slice(&Aes256Gcm::new(&key.into()).decrypt(&nonce.into(), &data[..]).ok()?).ok()
        };
        let contents = open().and_then(Contents::upgraded).ok_or(VaultError::Damaged)?;
        *unlocked = Some(Unlocked { key, place: sealed.key, id: sealed.id });
        Ok(contents)
    }

    fn find_key(&self, sealed: &Sealed) -> Result<Key, VaultError> {
        let text = match sealed.key {
            KeyPlace::Keyring => keyring::get(&sealed.id).map_err(VaultError::Keyring)?,
            KeyPlace::File => std::fs::read(self.key_file()).ok(),
        };
        let text = text.ok_or_else(|| VaultError::KeyMissing(self.describe(sealed.key)))?;
        BASE64_STANDARD.decode(text.trim_ascii()).ok().and_then(|key| key.try_into().ok()).ok_or(VaultError::Damaged)
    }

    fn new_key(&self, wanted: KeyPlace) -> Result<Unlocked, VaultError> {
        let (key, id): (Key, _) = (random()?, BASE64_STANDARD.encode(random::<9>()?));
        let text = BASE64_STANDARD.encode(key);
        if wanted == KeyPlace::Keyring && keyring::put(&id, &text).is_ok() {
            return Ok(Unlocked { key, place: KeyPlace::Keyring, id });
        }
        // A key that is there already may be that of a vault that was moved away, so it is reused and never replaced.
        let kept = std::fs::read(self.key_file())
            .ok()
            .and_then(|text| BASE64_STANDARD.decode(text.trim_ascii()).ok()?.try_into().ok());
        if kept.is_none() {
            write_private(&self.key_file(), text.as_bytes())?;
        }
        Ok(Unlocked { key: kept.unwrap_or(key), place: KeyPlace::File, id })
    }

    fn save(&self, unlocked: &mut Option<Unlocked>, contents: &Contents, wanted: KeyPlace) -> Result<(), VaultError> {
        let Unlocked { key, place, id } = match unlocked {
            Some(known) => known.clone(),
            None => unlocked.insert(self.new_key(wanted)?).clone(),
        };
        let nonce: [u8; 12] = random()?;
        let clear = serde_json::to_vec(contents).map_err(std::io::Error::from)?;
        let data = Aes256Gcm::new(&key.into()).encrypt(&nonce.into(), &clear[..]).map_err(|_| VaultError::Damaged)?;
        let sealed = Sealed {
            format: if contents.authorizations.is_empty() { 1 } else { FORMAT },
            key: place,
            id,
            nonce: BASE64_STANDARD.encode(nonce),
            data: BASE64_STANDARD.encode(data),
        };
        Ok(write_private(&self.file(), &serde_json::to_vec(&sealed).map_err(std::io::Error::from)?)?)
    }
}

fn random<const N: usize>() -> std::io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| std::io::Error::other(error.to_string()))?;
    Ok(bytes)
}

#[cfg(test)]
#[test]
fn a_subscription_of_errand_0_1_becomes_an_authorization() {
    let old = r#"{"subscriptions": {"default": {"access_token": "a", "refresh_token": "r", "account_id": "id"}}}"#;
    let upgraded = serde_json::from_str::<Contents>(old).unwrap().upgraded().unwrap();
    let saved: Contents = serde_json::from_slice(&serde_json::to_vec(&upgraded).unwrap()).unwrap();
    let tokens = &saved.authorizations[&Service::ChatGpt(Name::from_words("default"))];
    assert_eq!((tokens.refresh_token.as_ref().map(Secret::expose), tokens.account.as_deref()), (Some("r"), Some("id")));
}
