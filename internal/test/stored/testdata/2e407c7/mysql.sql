CREATE TABLE `firn_records` (
  `k` varbinary(200) NOT NULL,
  `v` mediumblob NOT NULL,
  PRIMARY KEY (`k`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `firn_records` VALUES ('.history','{\"version\":1,\"name\":\"1\",\"failovers\":0}');
INSERT INTO `firn_records` VALUES ('orders/namespace','{\"v\":1,\"layout\":\"time=41,worker=10,seq=12,tick=1ms,epoch=915148800000\",\"pool\":\"4-7\",\"floor\":\"131909183078412345\",\"holder\":{\"host\":\"vm\",\"pid\":18257},\"written\":\"2026-12-31T05:09:11.656650688Z\",\"token\":\"2OROATA5KNS3Z4YGKERU\"}\n');
INSERT INTO `firn_records` VALUES ('orders/tags/name/invoice','{\"version\":1,\"tag\":\"invoice\",\"next\":1004,\"step\":1000,\"offset\":1,\"increment\":1,\"written\":\"2026-12-31T05:09:11.941Z\",\"token\":\"DN5VKSA2X37UYO2JM7OG6WGL4M\",\"history\":{\"ranges\":[{\"first\":1001,\"end\":1004,\"by\":\"BRKU6YGEIR\",\"at\":1798693751941}],\"since\":0,\"forgotten\":0,\"created\":1798693751864}}');
INSERT INTO `firn_records` VALUES ('orders/workers/5','{\"v\":1,\"mark\":\"3619000122459726\",\"until\":\"2026-12-31T05:09:11.772Z\",\"from\":\"3619000122404864\",\"released\":true,\"holder\":{\"host\":\"vm\",\"pid\":18267},\"tenures\":[{\"host\":\"vm\",\"pid\":18267,\"from\":\"3619000122400768\",\"to\":\"3619000122459726\"}],\"written\":\"2026-12-31T05:09:11.772Z\",\"token\":\"PAAFVLZMBVZ6CLGNNJMU.RT7JIYDCTN2MLOF2UMQN\"}\n');
