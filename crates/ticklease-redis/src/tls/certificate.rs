//! Lets rustls check the certificates that OpenSSL takes and it does not.
//!
//! Those are X.509 v1, which `openssl x509 -req` makes, and a server's that is marked as an
//! authority, which `openssl req -x509` makes. rustls is given a copy that is v3 and lacks the mark,
//! and checks everything on that but the issuer's signature, which is checked on the original.

use rustls::pki_types::{
    AlgorithmIdentifier, CertificateDer, InvalidSignature, SignatureVerificationAlgorithm, UnixTime,
};
use ticklease_core::Timestamp;
use yasna::Tag;

/// The first byte of the optional fields `version` and `extensions`.
const VERSION: u8 = 0xa0;
const EXTENSIONS: u8 = 0xa3;
const VERSION_3: [u8; 5] = [VERSION, 3, 2, 1, 2];
/// The encoded object identifiers 2.5.29.19 and 2.5.29.17.
const BASIC_CONSTRAINTS: [u8; 5] = [6, 3, 85, 29, 19];
const SUBJECT_ALT_NAME: [u8; 5] = [6, 3, 85, 29, 17];

/// A server's or a client's own certificate.
#[derive(Debug)]
pub(super) struct Leaf {
    pub(super) readable: CertificateDer<'static>,
    /// Whether it says which hosts it is for.
    pub(super) has_names: bool,
    /// The part that the issuer signed, and what stands in its place in the copy.
    signed: Option<(Vec<u8>, Vec<u8>)>,
}

impl Leaf {
    /// One that cannot be taken apart is left as it is, for rustls to judge.
    pub(super) fn new(original: &CertificateDer<'_>) -> Self {
        Self::copy(original).unwrap_or_else(|| Self {
            readable: original.clone().into_owned(),
            has_names: true,
            signed: None,
        })
    }

    fn copy(original: &[u8]) -> Option<Self> {
        let mut parts = items(original)?;
        let mut fields = items(parts.first()?)?;
        if !fields.first()?.starts_with(&[VERSION]) {
            fields.insert(0, VERSION_3.into());
        }
        let mut extensions = match fields.pop_if(|field| field.starts_with(&[EXTENSIONS])) {
            Some(field) => items(&content(&field)?)?,
            None => Vec::new(),
        };
        let is =
            |extension: &[u8], id: &[u8]| content(extension).is_some_and(|it| it.starts_with(id));
        extensions.retain(|extension| !is(extension, &BASIC_CONSTRAINTS));
        if !extensions.is_empty() {
            fields.push(yasna::construct_der(|out| {
                out.write_tagged(Tag::context(3), |out| out.write_der(&sequence(&extensions)));
            }));
        }
        let stand_in = sequence(&fields);
        let signed = std::mem::replace(parts.first_mut()?, stand_in.clone());
        Some(Self {
            readable: sequence(&parts).into(),
            has_names: extensions.iter().any(|extension| is(extension, &SUBJECT_ALT_NAME)),
            signed: Some((signed, stand_in)),
        })
    }
}

/// An algorithm that, asked about the leaf's copy, checks the signature on the original.
#[derive(Debug)]
pub(super) struct OnOriginal<'a>(
    pub(super) &'a Leaf,
    pub(super) &'static dyn SignatureVerificationAlgorithm,
);

impl SignatureVerificationAlgorithm for OnOriginal<'_> {
    fn verify_signature(
        &self,
        public_key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let message = match &self.0.signed {
            Some((signed, stand_in)) if stand_in == message => signed.as_slice(),
            _ => message,
        };
        self.1.verify_signature(public_key, message, signature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.1.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.1.signature_alg_id()
    }
}

/// False only if its dates can be read, and `now` is outside them.
pub(super) fn is_in_date(certificate: &[u8], now: UnixTime) -> bool {
    let dates = || {
        let fields = items(items(certificate)?.first()?)?;
        // The serial number, the algorithm and the issuer come before them.
        let dates = items(fields.iter().filter(|field| !field.starts_with(&[VERSION])).nth(3)?)?;
        Some(seconds(dates.first()?)?..=seconds(dates.get(1)?)?)
    };
    dates().is_none_or(|dates| dates.contains(&now.as_secs().cast_signed()))
}

fn seconds(time: &[u8]) -> Option<i64> {
    let text = String::from_utf8(content(time)?).ok()?;
    let digits = text.strip_suffix('Z')?;
    // A year of two digits is from 1950 to 2049.
    let century = match digits.len() {
        12 if digits < "50" => "20",
        12 => "19",
        _ => "",
    };
    let time = Timestamp::strptime("%Y%m%d%H%M%S%z", format!("{century}{digits}+0000"));
    Some(time.ok()?.as_second())
}

/// The encoded items of an encoded sequence.
fn items(der: &[u8]) -> Option<Vec<Vec<u8>>> {
    yasna::parse_der(der, |all| all.collect_sequence_of(|item| item.read_der())).ok()
}

/// An encoded item without its tag and length.
fn content(der: &[u8]) -> Option<Vec<u8>> {
    Some(yasna::parse_der(der, |item| item.read_tagged_der()).ok()?.value().to_vec())
}

fn sequence(items: &[Vec<u8>]) -> Vec<u8> {
    yasna::construct_der(|out| {
        out.write_sequence(|out| items.iter().for_each(|item| out.next().write_der(item)));
    })
}
