//! The repository, the API and the token are found from the origin and the environment.

use serde_json::json;

use super::one_card;
use crate::support::World;
use crate::support::github::{Demands, GitHub, TOKEN};
use crate::support::until;

/// Gives the origin another address, which git itself turns back into the bare repository.
fn call_origin(world: &World, hub: &GitHub, address: &str) {
    world.repo.git(["remote", "set-url", "origin", address]);
    world.repo.git(["config", &format!("url.{}.insteadOf", hub.repo.path.display()), address]);
    world.configure(json!({"github": null}));
}

#[test]
fn an_ssh_origin_names_the_repository() {
    let (world, hub) = one_card();
    call_origin(&world, &hub, "git@127.0.0.1:acme/shop.git");
    world.configure(json!({"github": {"api_url": hub.url, "poll": "50ms"}}));

    world.go().ok();

    assert_eq!(hub.merged(), ["US-001"]);
}

#[test]
fn an_enterprise_server_has_its_own_addresses_token_and_queue() {
    let (world, hub) = one_card();
    call_origin(&world, &hub, &format!("{}/acme/shop.git", hub.url));
    world.configure(json!({"github": {"poll": "50ms"}}));
    world.set_env("GH_TOKEN", "the-token-for-another-host");
    world.set_env("GH_ENTERPRISE_TOKEN", TOKEN);
    hub.set(|settings| {
        settings.is_enterprise_server = true;
        settings.ruleset = Some(Demands { queue: true, ..Demands::default() });
    });

    let run = world.start_loop();
    until("the card to be queued", || hub.pulls().iter().any(|pull| pull.is_queued()));
    hub.state().run_queue();
    run.finish().ok();

    assert_eq!(world.cycles("outcome"), ["merged"]);
    assert!(hub.state().exchanges.iter().all(|exchange| exchange.is_for_enterprise_server));
}

#[test]
fn the_token_can_come_from_the_github_cli_and_is_masked_all_the_same() {
    let (world, hub) = one_card();
    world.unset_env("GH_TOKEN");
    world.program("gh", &format!(r#"[ "$1 $2 $3" = 'auth token --hostname' ] && echo {TOKEN}"#));
    world.configure(json!({"test": "gh auth token --hostname anywhere"}));

    world.go().ok();

    assert_eq!(hub.merged(), ["US-001"]);
    let page = world.page("US-001");
    assert!(page.contains("[masked:FORGE_TOKEN]") && !page.contains(TOKEN));
}
