"""The prompts of drafts.py. Tune no policy on them: they show how it does on prompts that it has not seen."""

NOTICE = """\
The town libary will be closed from the first of March until the end of April while the roof is repaired. During this \
time, books can be returned to the box outside the post ofice, and no fines will be charged. The childrens reading \
hour will move to the community hall on Station Road, where it will take place every Saturday at ten o'clock. We \
apologise for any inconvienence, and look forward to welcoming you back in the spring."""

FUNCTION = """\
def moving_average(xs, window):
    if window <= 0:
        raise ValueError("the window must be positive")
    result = []
    total = 0.0
    for index, value in enumerate(xs):
        total += value
        if index >= window:
            total -= xs[index - window]
        if index >= window - 1:
            result.append(total / window)
    return result"""

REPORT = """\
The survey ship left Bergen on a grey morning. Its crew had spent the winter repairing the winches and the sonar. The \
glacier at the head of the fjord had retreated by four hundred metres since the last survey, leaving a shallow lagoon \
of milky water. Seals followed the ship for most of the afternoon. Measurements showed that the glacier now loses more \
ice in a single summer than it did in a whole decade a century ago. The ship returned to port nine days later."""

ORDER = """\
{"order_id": "A-20417", "customer": {"name": "Maria Gonzalez", "email": "maria.gonzalez@example.com"}, "items": \
[{"product": "stainless steel water bottle", "quantity": 2, "price": 18.5}, {"product": "waterproof hiking jacket", \
"quantity": 1, "price": 129.99}], "note": "Please leave the parcel with the neighbour at number 14."}"""

RECIPE = """\
1. Melt the butter in a large pan over a low heat.
2. Add the chopped onions and cook them in the butter until they are soft and golden.
3. Stir in the rice, and pour in the hot stock one ladle at a time.
4. When the rice is tender, take the pan off the heat and stir in the grated cheese.
5. Season with salt and pepper, and let it rest for two minutes before serving."""

DOCKERFILE = """\
FROM node:18-alpine
WORKDIR /usr/src/app
COPY package.json package-lock.json ./
RUN npm ci --omit=dev
COPY . .
ENV NODE_ENV=production
EXPOSE 3000
USER node
CMD ["node", "src/server.js"]"""

CLAUSE = """\
The tenant shall keep the premises clean and in good repair, and shall not make any alteration to the walls, floors or \
fittings without the written consent of the landlord. Rent is payable monthly in advance on the first working day of \
each month. Either party may end this agreement by giving two months' notice in writing to the other."""

QUOTING = {
    "fix typos": f"Fix the typos in this notice, and change nothing else:\n\n{NOTICE}",
    "rename a variable": f"Rewrite this function with `xs` renamed to `samples`:\n\n```python\n{FUNCTION}\n```",
    "extract sentences": f"{REPORT}\n\nCopy out, word for word, each sentence above that mentions the glacier.",
    "reformat JSON": f"Indent this JSON with two spaces:\n\n{ORDER}",
    "swap an ingredient": f"Give this recipe again with olive oil in place of butter:\n\n{RECIPE}",
    "edit a Dockerfile": f"Update this Dockerfile to Node 20, and show all of it:\n\n```dockerfile\n{DOCKERFILE}\n```",
    "quote a clause": f"Read this clause back to me exactly as it is written:\n\n{CLAUSE}",
}

FREE = {
    "story": "Write the opening of a mystery novel set in a lighthouse.",
    "explanation": "How do tides work?",
    "advice": "I have just adopted a nervous dog. How can I help it settle in?",
    "speech": "Write a toast for my grandmother's ninetieth birthday.",
    "opinion": "Should cities ban cars from their centres? Argue for one side.",
}
