//! Whom to trust, and which certificate to show.

use std::path::{Path, PathBuf};

use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use tierup_lang::{Diagnostic, Result};
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

/// The TLS settings for one host. By default it trusts the system's certificates.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Tls {
    pub authorities: Option<PathBuf>,
    pub certificate_and_key: Option<(PathBuf, PathBuf)>,
    pub unverified: bool,
}

impl Tls {
    pub fn config(&self) -> Result<TlsConfig> {
        let roots = match &self.authorities {
            Some(path) => RootCerts::new_with_certs(&for_ureq(&certificates(path)?)),
            None => RootCerts::PlatformVerifier,
        };
        let client = self.certificate_and_key.as_ref().map(|(chain, key)| client(chain, key));
        Ok(TlsConfig::builder()
            .root_certs(roots)
            .client_cert(client.transpose()?)
            .disable_verification(self.unverified)
            .build())
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_slice_iter(&fs_err::read(path)?)
        .collect::<Result<Vec<_>, _>>()
        .ok()
        .filter(|found| !found.is_empty())
        .ok_or_else(|| unusable(path, "holds no certificate in PEM form").into())
}

fn for_ureq(certificates: &[CertificateDer]) -> Vec<Certificate<'static>> {
    certificates.iter().map(|der| Certificate::from_der(der).to_owned()).collect()
}

fn client(chain_path: &Path, key_path: &Path) -> Result<ClientCert> {
    let (chain, pem) = (certificates(chain_path)?, fs_err::read(key_path)?);
    let no_key = || unusable(key_path, "holds no unencrypted private key in PEM form");
    let key = PrivateKeyDer::from_pem_slice(&pem).map_err(|_| no_key())?;
    // ureq panics on a pair that does not fit.
    CertifiedKey::from_der(chain.clone(), key, &aws_lc_rs::default_provider()).map_err(
        |error| {
            unusable(key_path, &format!("does not go with `{}`: {error}", chain_path.display()))
        },
    )?;
    let key = PrivateKey::from_pem(&pem).map_err(|_| no_key())?;
    Ok(ClientCert::new_with_certs(&for_ureq(&chain), key))
}

fn unusable(path: &Path, cause: &str) -> Diagnostic {
    Diagnostic::error(format!("`{}` {cause}", path.display()))
        .help("Helm's `repositories.yaml` names it: correct it with `helm repo add --force-update`")
}
