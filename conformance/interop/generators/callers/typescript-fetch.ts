import { BooksApi, Configuration, type ResponseError } from './generated';

export async function calls(basePath: string, accessToken: string) {
  const api = new BooksApi(new Configuration({ basePath, accessToken }));
  const failure = (call: Promise<unknown>) => call.catch((error: ResponseError) => error.response.json());
  const meta = { width: 8, shelf: 'lost' } as const;
  // This generator does not serialise the items of a list in a form.
  const crops = [meta, meta].map((crop) => JSON.stringify(crop) as never);
  const [file, ...extras] = ['one', 'two', 'three'].map((text) => new File([text], `${text}.txt`));
  return {
    search: await api.search({
      filterAuthor: 'Le Guin',
      filterShelf: 'closed',
      filterTags: ['a', 'b'],
      years: { first: 1969 },
      sort: JSON.stringify([{ field: 'title', descending: true }]),
      labels: JSON.stringify({ room: '4' }),
      ids: [1, 2],
      since: new Date('2030-01-01'),
    }),
    add: await api.add({
      bookInput: {
        title: 'Dune',
        shelf: 'open',
        added: new Date('2030-01-01'),
        copies: 3,
        extra: { any: [1] },
        notes: { read: true },
        size: [20, 30],
        purchase: { cents: 900, method: 'card', last4: '4242' },
        refund: { method: 'voucher', code: 'V' },
      },
    }),
    upload: await api.upload({ file, extras, meta, crops, tags: ['a', 'b'] }),
    store: await api.store({ body: await api.download({ id: 1 }) }),
    remove: await api.remove({ id: 1, force: true }),
    errors: [
      await failure(api.remove({ id: 2 })),
      await failure(api.remove({ id: 1 })),
      await failure(api.download({ id: 0 })),
      await failure(new BooksApi(new Configuration({ basePath })).close()),
      await failure(api.close()),
    ],
  };
}
