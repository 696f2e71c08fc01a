//! The client's side of TLS, in libpq's modes.

use std::sync::Arc;

use rtq_api::{Fault, PostgresTls};
use rtq_plan::TlsMode;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::Secrets;

/// Reads the certificates and the key anew.
pub(super) fn connector(
    mode: TlsMode,
    tls: &PostgresTls,
    secrets: &Secrets,
) -> Result<MakeRustlsConnect, Fault> {
    #[expect(
        deprecated,
        reason = "ring is the one provider that every dependency can share"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let trusted = match &tls.ca {
        Some(ca) => certificates("ca", &secrets.text(ca)?)?,
        None if mode.verifies() => rustls_native_certs::load_native_certs().certs,
        None => Vec::new(),
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    let verifier = Verifier {
        mode,
        trusted,
        roots,
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .expect("ring serves the default versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let Some((certificate, key)) = tls.certificate.as_ref().zip(tls.key.as_ref()) else {
        return Ok(MakeRustlsConnect::new(builder.with_no_client_auth()));
    };
    let chain = certificates("certificate", &secrets.text(certificate)?)?;
    // A parser's error may quote the key.
    let key = PrivateKeyDer::from_pem_slice(without_mark(&secrets.read(key)?))
        .map_err(|_| unusable("key", "it holds no unencrypted private key in PEM"))?;
    (builder.with_client_auth_cert(chain, key))
        .map(MakeRustlsConnect::new)
        .map_err(|error| unusable("certificate", &format!("with its key, {error}")))
}

fn certificates(field: &str, pem: &str) -> Result<Vec<CertificateDer<'static>>, Fault> {
    let read: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(without_mark(pem)).collect();
    (read.ok().filter(|certificates| !certificates.is_empty()))
        .ok_or_else(|| unusable(field, "it holds no certificate in PEM"))
}

fn without_mark(pem: &str) -> &[u8] {
    pem.trim_start_matches('\u{feff}').as_bytes()
}

fn unusable(field: &str, cause: &str) -> Fault {
    let message = format!("Can't use sink.postgres.tls.{field}: {cause}.");
    Fault::outage(rtq_codes::POSTGRES_TLS_FAILED, message)
}

#[derive(Debug)]
struct Verifier {
    mode: TlsMode,
    trusted: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.mode.verifies() {
            let parsed = ParsedCertificate::try_from(own)?;
            // A self-signed certificate calls itself an authority, and so can end no chain.
            if self.trusted.iter().all(|it| it.as_ref() != own.as_ref()) {
                let (roots, algorithms) = (&self.roots, self.algorithms.all);
                verify_server_cert_signed_by_trust_anchor(
                    &parsed,
                    roots,
                    intermediates,
                    now,
                    algorithms,
                )?;
            }
            if self.mode == TlsMode::VerifyFull {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
