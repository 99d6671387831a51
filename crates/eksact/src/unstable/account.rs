//! The account and the region that a client's credentials lead to.

use eksact_aws::Aws;

use crate::{Client, Config, Error};

/// The region that the environment or the profile names.
pub async fn default_region(client: &Client) -> Result<Option<String>, Error> {
    Ok(Aws::connect(client.aws_settings(None)).await.map_err(Error::of)?.region())
}

/// Makes [`Config::check_account`] with the account of the credentials, for a caller that takes only a name from a
/// file.
pub async fn check_account(client: &Client, config: &Config) -> Result<(), Error> {
    client.open(&config.cluster()?, None).await?.check_account(config).await
}
