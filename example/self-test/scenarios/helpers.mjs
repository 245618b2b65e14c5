/** For an answer that never comes, or a handler that never ends. */
export const never = () => new Promise(() => undefined);

/** @param {{url: string}[]} requests */
export const urlsOf = (requests) => requests.map(({ url }) => url);

/** @param {{meta: {id: string}}[]} results */
export const idsOf = (results) => results.map(({ meta }) => meta.id);
