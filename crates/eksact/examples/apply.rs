// Applies the file on standard input, unless that would disturb a node or delete something.

use eksact::{Action, Client, Config, Event, Goal, PlanOptions, ReadOptions, RunOptions};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let text = std::io::read_to_string(std::io::stdin())?;
    let config = Config::read("cluster.yaml", text.as_bytes(), ReadOptions::default());
    let plan = Client::default().plan(Goal::apply(&config)?, PlanOptions::default()).await?;

    let mut changes = plan.changes.iter().chain(plan.later.iter().flat_map(|hop| &hop.changes));
    if let Some(change) = changes.find(|change| !matches!(change.action, Action::Create | Action::Update)) {
        return Err(format!("will not {} {} {}", change.action, change.kind, change.name).into());
    }

    let observer = |event| {
        if let Event::Started { summary, .. } = event {
            println!("{summary}");
        }
    };
    let outcome = plan.run(&RunOptions::default(), observer).await;
    outcome.error.map_or(Ok(()), |error| Err(error.into()))
}
