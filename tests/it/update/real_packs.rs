use crate::support::servers::{Daemon, Relay};
use crate::support::{Sandbox, samples};

const PACK: &str = "scientific-agent-skills";

#[test]
#[ignore = "needs the sample packs"]
fn a_real_pack_goes_through_three_releases_and_a_move() {
    let daemon = Daemon::start(&samples::built(&[PACK]));
    let relay = Relay::start(daemon.port());
    let url = relay.reroute(&daemon.url(PACK));
    let choices = [
        ("", [161, 163]),
        ("--path scientific-skills", [161, 163]),
        ("--skill scanpy --skill scientific-skills/aeon", [2, 2]),
    ];
    for (choice, counts) in choices {
        let sandbox = Sandbox::new();
        sandbox.ok(&format!("add {url}@v2.37.0 --allow all {choice}"));
        sandbox.refuses("update --latest", 4);
        assert_eq!(sandbox.json("update --latest --keep --allow all")["packs"][0]["skills"], counts[0]);
        relay.take_traffic();
        assert_eq!(sandbox.json("update --rev latest --allow all")["packs"][0]["skills"], counts[1]);
        let traffic = relay.take_traffic();
        assert!(traffic.received < 1_500_000, "{traffic:?}");
        sandbox.ok("verify --deep");
        sandbox.ok("show scanpy@v2.37.0");
    }
}
