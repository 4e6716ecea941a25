# Training sentences for make_langid.py, written and labelled by a language model.
de:
  - Der Zug kommt heute eine halbe Stunde später an.
  - Ich habe meinen Schlüssel auf dem Tisch in der Küche vergessen.
  - Wir möchten am Wochenende mit den Kindern an den See fahren.
  - Können Sie mir bitte sagen, wo die nächste Apotheke ist?
  - Das Wetter war so schön, dass wir draußen gegessen haben.
  - Sie liest jeden Abend ein Buch und trinkt dazu Tee.
  - Es gibt keine Milch mehr, aber das Brot ist noch frisch.
  - Mein Bruder arbeitet seit zwei Jahren in einer kleinen Stadt.
  - Warum hast du nicht angerufen, als du zu Hause warst?
  - Die Straße wird morgen für alle Autos gesperrt.
en:
  - The train will arrive half an hour late today.
  - I left my keys on the table in the kitchen.
  - We would like to take the children to the lake this weekend.
  - Could you please tell me where the nearest pharmacy is?
  - The weather was so nice that we ate outside.
  - She reads a book every evening and drinks tea with it.
  - There is no more milk, but the bread is still fresh.
  - My brother has been working in a small town for two years.
  - Why did you not call when you were at home?
  - They are closing the street to all cars from tomorrow.
es:
  - El tren llegará hoy con media hora de retraso.
  - Dejé mis llaves sobre la mesa de la cocina.
  - Queremos llevar a los niños al lago este fin de semana.
  - ¿Puede decirme por favor dónde está la farmacia más cercana?
  - Hacía tan buen tiempo que comimos fuera.
  - Ella lee un libro todas las noches y bebe té.
  - Ya no hay leche, pero el pan todavía está fresco.
  - Mi hermano trabaja desde hace dos años en una ciudad pequeña.
  - ¿Por qué no llamaste cuando estabas en casa?
  - Mañana es muy difícil pasar por la calle para los coches.
fr:
  - Le train arrivera aujourd'hui avec une demi-heure de retard.
  - J'ai laissé mes clés sur la table dans la cuisine.
  - Nous voulons emmener les enfants au lac ce week-end.
  - Pouvez-vous me dire où est la pharmacie la plus proche ?
  - Il faisait si beau que nous avons mangé dehors.
  - Elle lit un livre tous les soirs et boit du thé.
  - Il n'y a plus de lait, mais le pain est encore frais.
  - Mon frère travaille depuis deux ans dans une petite ville.
  - Pourquoi tu n'as pas appelé quand tu étais à la maison ?
  - Je pense que la rue sera fermée demain pour des travaux.
it:
  - Il treno arriverà oggi con mezz'ora di ritardo.
  - Ho lasciato le mie chiavi sul tavolo della cucina.
  - Vogliamo portare i bambini al lago questo fine settimana.
  - Può dirmi per favore dove si trova la farmacia più vicina?
  - Il tempo era così bello che abbiamo mangiato fuori.
  - Lei legge un libro ogni sera e beve del tè.
  - Non c'è più latte, ma il pane è ancora fresco.
  - Mio fratello lavora da due anni in una piccola città.
  - Perché non hai chiamato quando eri a casa?
  - Domani gli operai chiudono la strada anche alle macchine.
ru:
  - Поезд сегодня придёт на полчаса позже.
  - Я оставил свои ключи на столе в кухне.
  - Мы хотим поехать с детьми на озеро в эти выходные.
  - Скажите, пожалуйста, где находится ближайшая аптека?
  - Погода была такая хорошая, что мы ели на улице.
  - Она каждый вечер читает книгу и пьёт чай.
  - Молока больше нет, но хлеб ещё свежий.
  - Мой брат уже два года работает в маленьком городе.
  - Почему ты не позвонил, когда был дома?
  - Завтра это место будет закрыто для всех машин.
