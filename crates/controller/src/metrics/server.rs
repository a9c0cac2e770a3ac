//! `GET /metrics`. Whoever reaches the port may ask, so what they can cost the controller is bounded.

use anyhow::Context;
use axum::http::{StatusCode, header::CONTENT_TYPE};
use axum::{Router, extract::State, response::IntoResponse, routing::get};
use hyper::server::conn::http1;
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use sluice_scheduler::Scheduler;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::net::TcpListener;
use tokio::sync::{Mutex, Semaphore};
use tokio::task::JoinHandle;

use crate::{Shared, now};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// Others wait in the kernel's queue, where they take none of our file descriptors.
const MOST_CONNECTIONS: usize = 32;
const LONGEST_CONNECTION: Duration = Duration::from_secs(10);
/// Scrapes within this time share a page.
const FRESH_FOR: Duration = Duration::from_secs(1);

pub(super) type Slot = Mutex<Option<(SocketAddr, JoinHandle<()>)>>;

struct Pages {
    shared: Arc<Shared>,
    latest: Mutex<Option<(Instant, String)>>,
}

/// Serves at `address` from now on, or nowhere. If that is not possible, it goes on where it was.
pub(crate) async fn listen(shared: &Arc<Shared>, address: Option<SocketAddr>) -> anyhow::Result<()> {
    let mut slot = shared.metrics.server.lock().await;
    let former = slot.as_ref().map(|&(address, _)| address);
    if former == address {
        return Ok(());
    }
    // The new address may have the old one's port.
    if let Some((_, server)) = slot.take() {
        server.abort();
        let _ = server.await;
    }
    let start = async |address: SocketAddr| {
        let listener = TcpListener::bind(address).await;
        let listener = listener.with_context(|| format!("cannot listen on MetricsAddr={address}"))?;
        anyhow::Ok((address, tokio::spawn(serve(listener, shared.clone()))))
    };
    let Some(address) = address else { return Ok(()) };
    match (start(address).await, former) {
        (Err(error), Some(former)) => {
            *slot = start(former).await.ok();
            Err(error)
        }
        (server, _) => server.map(|server| *slot = Some(server)),
    }
}

async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    let routes =
        Router::new().route("/metrics", get(scrape)).with_state(Arc::new(Pages { shared, latest: None.into() }));
    let (mut listener, places) = (listener, Arc::new(Semaphore::new(MOST_CONNECTIONS)));
    while let Ok(place) = places.clone().acquire_owned().await {
        let (stream, _) = axum::serve::Listener::accept(&mut listener).await;
        let service = TowerToHyperService::new(routes.clone());
        let exchange = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
        tokio::spawn(async move {
            let _ = tokio::time::timeout(LONGEST_CONNECTION, exchange).await;
            drop(place);
        });
    }
}

async fn scrape(State(pages): State<Arc<Pages>>) -> Result<impl IntoResponse, StatusCode> {
    // It holds the lock to its end even if the caller hangs up, so one page is made at a time.
    let page = tokio::task::spawn_blocking(move || {
        let mut latest = pages.latest.blocking_lock();
        latest.take_if(|(made, _)| made.elapsed() > FRESH_FOR);
        let make = || {
            let page = pages.shared.metrics.page(&Scheduler::clone(&pages.shared.snapshot.load()).seen_at(now()));
            (Instant::now(), page)
        };
        latest.get_or_insert_with(make).1.clone()
    });
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], page.await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?))
}
