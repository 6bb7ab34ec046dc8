//! libpq's settings. Each comes from the URL, or else from a service file, or else from a variable.

use std::{collections::BTreeMap, env};

use ticklease_core::{Error, Result, kit::Url};

use crate::{other_drivers, service_file::Service};

/// Each keyword, and its variable.
const KEYWORDS: [(&str, &str); 23] = [
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("dbname", "PGDATABASE"),
    ("gssencmode", "PGGSSENCMODE"),
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("options", "PGOPTIONS"),
    ("passfile", "PGPASSFILE"),
    ("password", "PGPASSWORD"),
    ("port", "PGPORT"),
    ("require_auth", "PGREQUIREAUTH"),
    ("requirepeer", "PGREQUIREPEER"),
    ("service", "PGSERVICE"),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("sslcert", "PGSSLCERT"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("sslkey", "PGSSLKEY"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("user", "PGUSER"),
];

pub(crate) fn is_keyword(name: &str) -> bool {
    KEYWORDS.iter().any(|(keyword, _)| *keyword == name)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Url,
    Service,
    Variable(&'static str),
}

#[derive(Clone)]
pub(crate) struct Settings {
    in_url: BTreeMap<&'static str, String>,
    pub(crate) service: Option<Service>,
    /// pgJDBC reads a few things in its own way.
    pub(crate) is_jdbc: bool,
}

impl Settings {
    /// Removes libpq's options from `url`, and reads the service that it or `PGSERVICE` names.
    pub(crate) fn take(url: &mut Url, is_jdbc: bool) -> Result<Self> {
        let mut in_url: BTreeMap<_, _> =
            KEYWORDS.iter().filter_map(|(name, _)| Some((*name, url.take(name)?))).collect();
        in_url.retain(|name, value| {
            !value.is_empty() || !["host", "hostaddr", "port", "dbname"].contains(name)
        });
        let mut settings = Self { in_url, service: None, is_jdbc };
        let heeds_service = !is_jdbc || settings.origin("service") == Some(Origin::Url);
        if let Some(name) = settings.get("service").filter(|_| heeds_service) {
            let service = Service::find(&name)?;
            let is_known = |name: &str| is_keyword(name) || other_drivers::is_ignored(name);
            if service.settings.iter().any(|(name, _)| name == "service" || !is_known(name)) {
                return Err(Error::invalid(
                    "the service's group in the service file has a setting that is unknown, or \
                     that names another service",
                ));
            }
            settings.service = Some(service);
        }
        Ok(settings)
    }

    pub(crate) fn without_service(&self) -> Self {
        Self { service: None, ..self.clone() }
    }

    /// `None` also if it is empty, which to libpq means the default.
    pub(crate) fn get(&self, keyword: &str) -> Option<String> {
        self.find(keyword).map(|(value, _)| value).filter(|value| !value.is_empty())
    }

    /// Like [`get`](Self::get), but never from a variable.
    pub(crate) fn written(&self, keyword: &str) -> Option<String> {
        self.get(keyword).filter(|_| !self.is_from_variable(keyword))
    }

    /// For a setting that is one of a few words. An empty one is refused, as by libpq: it may be
    /// a protection that a template has lost.
    pub(crate) fn choice(&self, keyword: &str, words: &[&str]) -> Result<Option<String>> {
        match self.find(keyword).map(|(value, _)| value.to_ascii_lowercase()) {
            Some(value) if !words.iter().any(|word| word.eq_ignore_ascii_case(&value)) => {
                let (name, words) = (self.name(keyword), words.join(", "));
                Err(Error::invalid(format!("{name} must be one of {words}")))
            }
            value => Ok(value),
        }
    }

    pub(crate) fn origin(&self, keyword: &str) -> Option<Origin> {
        self.find(keyword).map(|(_, origin)| origin)
    }

    pub(crate) fn is_from_variable(&self, keyword: &str) -> bool {
        matches!(self.origin(keyword), Some(Origin::Variable(_)))
    }

    /// What a message calls the setting, so that its reader knows where to look.
    pub(crate) fn name(&self, keyword: &str) -> String {
        match self.origin(keyword) {
            Some(Origin::Url) => format!("the URL's {keyword}"),
            Some(Origin::Service) => format!("the service file's {keyword}"),
            Some(Origin::Variable(variable)) => variable.into(),
            None => keyword.into(),
        }
    }

    fn find(&self, keyword: &str) -> Option<(String, Origin)> {
        let in_url = self.in_url.get(keyword).map(|value| (value.clone(), Origin::Url));
        let in_service = || Some((self.service.as_ref()?.get(keyword)?.into(), Origin::Service));
        in_url.or_else(in_service).or_else(|| {
            let (_, variable) = KEYWORDS.iter().find(|(name, _)| *name == keyword)?;
            Some((env::var(variable).ok()?, Origin::Variable(variable)))
        })
    }
}
