export default { tools: { bill: { key: ({ text }: { text: string }) => text } } };
