// Talking to the server. Addresses are relative, so each has the page's token.

import { $ } from "./dom.js";

export class Offline extends Error {}

async function send(address, options) {
  const response = await fetch(address, options).catch(() => null);
  $("#offline").hidden = Boolean(response) && response.status !== 403;
  if (!$("#offline").hidden) throw new Offline();
  if (response.ok) return response;
  const { problem } = await response.json().catch(() => ({}));
  throw new Error(problem ?? `The server failed (${response.status}). See its terminal.`);
}

export const download = (path, query = {}) => send(`${path}?${new URLSearchParams(query)}`);
export const get = async (path, query) => (await download(path, query)).json();

export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return (await send(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

// Runs `job` once more when it is asked for during a run, and never twice at a time. So a slow
// server gives fewer updates, and no queue.
export function latestOnly(job, onError) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    while (isWanted) {
      isWanted = false;
      await job().catch(onError);
    }
    isRunning = false;
  };
}
